// Package web holds the built web console, so that building Berth needs no Node.
// The rest of this folder is the TypeScript client, and the console's source.
package web

import (
	"embed"
	"io/fs"
)

//go:embed bundle
var bundle embed.FS

// Console returns the console's files, with index.html at the top.
func Console() fs.FS {
	files, _ := fs.Sub(bundle, "bundle") // it fails only for a malformed name
	return files
}
