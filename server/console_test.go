package server_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/berthproject/berth/server"
)

func TestTheConsoleIsServed(t *testing.T) {
	version := func(script string) *service {
		return startWith(t, server.Config{Console: fstest.MapFS{"index.html": {Data: []byte("page")}, "console.js": {Data: []byte(script)}}})
	}
	type reply struct {
		status int
		header http.Header
		body   string
	}
	get := func(url, tag string) reply {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
		must(t, err)
		request.Header.Set("If-None-Match", tag)
		response, err := httpClient(t).Do(request)
		must(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		must(t, err)
		return reply{response.StatusCode, response.Header, string(body)}
	}
	s := version("old")

	page := get(s.url, "")
	equal(t, "page", page.body, "page")
	equal(t, "caching", page.header.Get("Cache-Control"), "no-cache")
	if policy := page.header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none';") || strings.Contains(policy, "unsafe") {
		t.Errorf("the policy is %q", policy)
	}

	tag := get(s.url+"/console.js", "").header.Get("ETag")
	equal(t, "an unchanged file", get(s.url+"/console.js", tag).status, http.StatusNotModified)
	equal(t, "after an upgrade", get(version("new").url+"/console.js", tag).body, "new")
	equal(t, "another path", get(s.url+"/other", "").status, http.StatusNotFound)
}
