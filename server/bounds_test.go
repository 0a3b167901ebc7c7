package server

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/store"
)

// The parts share their bytes, so that the test needs no 8 GiB.
func TestLimitOfAnImport(t *testing.T) {
	h := &handlers{Server: &Server{inventory: openTestInventory(t, store.Discard)}}
	more, sent := make([]byte, 1<<20), 0
	_, err := h.importFiles(t.Context(), func() (*berthv1.ImportRequest, error) {
		switch sent++; {
		case sent == 1:
			return &berthv1.ImportRequest{Manifest: &berthv1.Manifest{Content: &berthv1.Manifest_File{}}}, nil
		case sent > 1+8<<10:
			return nil, io.ErrUnexpectedEOF
		}
		return &berthv1.ImportRequest{More: more}, nil
	})
	if !overLimit(err, "8 GiB") || sent < 8<<10 {
		t.Errorf("after %d parts of 1 MiB: got %v, want a refusal at 8 GiB", sent, err)
	}
}

func TestTheManualStatesEachLimit(t *testing.T) {
	page, err := os.ReadFile("../docs/limits.md")
	must(t, err)
	tr := newTraffic()
	for _, want := range []string{
		fmt.Sprintf("| One request message | %d MiB |", maxMessageBytes>>20),
		fmt.Sprintf("| One `Import` | %d GiB |", maxImportBytes>>30),
		fmt.Sprintf("| `actor` | %d bytes |", maxActorBytes),
		fmt.Sprintf("| Heavy questions at once | %d |", cap(tr.heavy.places)),
		fmt.Sprintf("| Imports at once | %d |", cap(tr.imports.places)),
		fmt.Sprintf("| Watchers at once | %d |", cap(tr.watchers.places)),
		fmt.Sprintf("first %d ms all of these calls take turns of %d ms", headStart.Milliseconds(), turn.Milliseconds()),
		fmt.Sprintf("other calls %.0f seconds", drainTime.Seconds()),
	} {
		if !strings.Contains(strings.ReplaceAll(string(page), ",", ""), want) {
			t.Errorf("docs/limits.md, less its commas, lacks %q", want)
		}
	}
}
