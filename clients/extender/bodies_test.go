package extender

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"
)

// sink keeps the status of an answer, and counts its bytes.
type sink struct {
	*httptest.ResponseRecorder
	bytes int
}

func (s *sink) Write(data []byte) (int, error) {
	s.bytes += len(data)
	return len(data), nil
}

func TestARequestIsHeldOnce(t *testing.T) {
	list := func(n int, item string) string { return strings.Repeat(item+",", n-1) + item }
	nodes := func(n int, item string) string { return `{"Pod": {}, "Nodes": {"items": [` + list(n, item) + `]}}` }
	long := strings.Repeat("x", maxPodBytes+1)
	e := &extender{berth: holdingBerth{}, enforce: true, timeout: time.Minute, logger: slog.New(slog.DiscardHandler)}
	for name, c := range map[string]struct {
		body   string
		status int
	}{
		"whole nodes": {nodes(200, `{"metadata": {"name": "n"}, "status": {"images": [`+list(200, `{"names": ["`+long[:200]+`"]}`)+`]}}`), http.StatusOK},
		"empty nodes": {nodes(3_000_000, `{}`), http.StatusBadRequest},
		"empty names": {`{"Pod": {}, "NodeNames": [` + list(3_000_000, `""`) + `]}`, http.StatusBadRequest},
		"a long name": {nodes(1, `{"metadata": {"name": "`+long[:4<<20]+`"}}`), http.StatusBadRequest},
		"a long key":  {`{"` + long + `": 1}`, http.StatusBadRequest},
		"a bulky pod": {`{"NodeNames": [], "Pod": {"spec": {"a": [` + list(9, `"`+long[:1<<20]+`"`) + `]}}}`, http.StatusBadRequest},
	} {
		w, r := &sink{ResponseRecorder: httptest.NewRecorder()}, httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", strings.NewReader(c.body))
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		verb(readOffer, e.filter)(w, r)
		runtime.ReadMemStats(&after)
		equal(t, name, w.Code, c.status)
		if took := int(after.TotalAlloc - before.TotalAlloc); took > len(c.body)*5/4 || c.status == http.StatusOK && w.bytes < len(c.body)-100 {
			t.Errorf("%s: %d bytes took %d, and got an answer of %d", name, len(c.body), took, w.bytes)
		}
	}
}

func TestARequestThatSaysItIsTooLargeIsNotRead(t *testing.T) {
	r := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", io.LimitReader(nil, 1))
	r.ContentLength = maxRequestBytes + 1
	if _, _, err := readBody(r); err == nil || !strings.Contains(err.Error(), "256 MiB") {
		t.Errorf("got %v, want the limit", err)
	}
}

func TestTheManualStatesEachLimit(t *testing.T) {
	page, err := os.ReadFile("../../docs/limits.md")
	must(t, err)
	for _, want := range []string{
		fmt.Sprintf("`berth-expander` | %d MiB |", maxRequestBytes>>20),
		fmt.Sprintf("%d nodes with names of %d bytes and a pod of %d MiB", maxNodes, maxNameBytes, maxPodBytes>>20),
	} {
		if !strings.Contains(strings.ReplaceAll(string(page), ",", ""), want) {
			t.Errorf("docs/limits.md, less its commas, lacks %q", want)
		}
	}
}
