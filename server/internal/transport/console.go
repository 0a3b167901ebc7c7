package transport

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/http"
	"time"
)

// consolePolicy lets the console load its own files and call its own server. It
// cannot be framed, and the browser refuses to turn a string into markup for it.
const consolePolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Console is the web console's files, by the pattern that each is served at. They
// say nothing of the inventory, so they need no token.
type Console map[string]http.Handler

// ReadConsole returns nil for nil.
func ReadConsole(files fs.FS) (Console, error) {
	if files == nil {
		return nil, nil
	}
	c := Console{}
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, name)
		pattern := "GET /" + name
		if name == "index.html" {
			pattern = "GET /{$}"
		}
		c[pattern] = consoleFile(name, content)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("read the console: %w", err)
	}
	return c, nil
}

// consoleFile has browsers keep a file, but ask each time whether it has changed:
// its name is the same in every version of Berth.
func consoleFile(name string, content []byte) http.HandlerFunc {
	tag := fmt.Sprintf(`"%.16x"`, sha256.Sum256(content))
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-cache")
		w.Header().Set("ETag", tag)
		w.Header().Set("Content-Security-Policy", consolePolicy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "no-referrer")
		http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
	}
}
