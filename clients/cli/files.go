package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

const (
	stdinPath = "-"
	stdinName = "standard input"
)

// findFiles replaces each folder by the manifests in and below it.
func findFiles(paths []string) (files []string, err error) {
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || path == stdinPath || !info.IsDir() {
			files = append(files, path) // opening it will tell
			continue
		}
		before := len(files)
		err := fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
			switch hidden := name != "." && strings.HasPrefix(filepath.Base(name), "."); {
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

// eachFile opens each file that paths stand for.
func (s *session) eachFile(paths []string, use func(name string, content io.Reader) error) error {
	files, err := findFiles(paths)
	if err != nil {
		return err
	}
	for _, path := range files {
		if err := s.withFile(path, use); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) withFile(path string, use func(name string, content io.Reader) error) error {
	if path == stdinPath {
		if s.stdinUsed {
			return errors.New("standard input can be read only once")
		}
		s.stdinUsed = true
		return use(stdinName, s.Stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return use(strings.ToValidUTF8(path, "\uFFFD"), file)
}

// manifests reads files whole.
func (s *session) manifests(paths []string) (manifests []*berthv1.Manifest, err error) {
	err = s.eachFile(paths, func(name string, content io.Reader) error {
		data, err := io.ReadAll(content)
		manifests = append(manifests, &berthv1.Manifest{Name: name, Namespace: s.namespace, Content: &berthv1.Manifest_File{File: data}})
		return err
	})
	return manifests, err
}

func (s *session) readSchedulerConfig() (*berthv1.Manifest, error) {
	return s.oneManifest("--scheduler-config", s.schedulerConfig)
}

// oneManifest reads the file that a flag names, or returns nil if it names none.
func (s *session) oneManifest(flag, path string) (*berthv1.Manifest, error) {
	if path == "" {
		return nil, nil
	}
	manifests, err := s.manifests([]string{path})
	if err != nil || len(manifests) > 1 {
		return nil, cmp.Or(err, errors.New(flag+" takes one file"))
	}
	return manifests[0], nil
}
