package host

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berthproject/berth/clients/cli/internal/render"
)

// StdPath is the path that stands for standard input or output.
const StdPath = "-"

// IsFolder reports whether there is a folder at a path.
func IsFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// findFiles replaces each folder by the manifests in and below it.
func findFiles(paths []string) (files []string, err error) {
	for _, path := range paths {
		if path == StdPath || !IsFolder(path) {
			files = append(files, path) // opening it will tell
			continue
		}
		before := len(files)
		err := fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
			hidden := name != "." && strings.HasPrefix(filepath.Base(name), ".")
			switch {
			case err != nil:
				return err
			case hidden && entry.IsDir():
				return fs.SkipDir
			case !hidden && !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))):
				files = append(files, filepath.Join(path, name))
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		if len(files) == before {
			return nil, fmt.Errorf("%s has no .yaml, .yml or .json file", path)
		}
	}
	return files, nil
}

// EachFile opens each file that paths stand for.
func (h *Host) EachFile(paths []string, use func(name string, content io.Reader) error) error {
	files, err := findFiles(paths)
	if err != nil {
		return err
	}
	for _, path := range files {
		if err := h.WithFile(path, use); err != nil {
			return err
		}
	}
	return nil
}

// WithFile opens one file, or standard input.
func (h *Host) WithFile(path string, use func(name string, content io.Reader) error) error {
	if path == StdPath {
		if h.stdinUsed {
			return errors.New("standard input can be read only once")
		}
		h.stdinUsed = true
		return use(render.StdinName, h.Stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return use(strings.ToValidUTF8(path, "\uFFFD"), file)
}
