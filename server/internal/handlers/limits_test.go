package handlers

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server/internal/failure"
	"github.com/berthproject/berth/server/internal/inventory"
	"github.com/berthproject/berth/store"
)

// The limit is lowered, as text in which no document ends is held until it does.
func TestLimitOfAnImport(t *testing.T) {
	const parts = 32
	defer func(usual int) { maxImportBytes = usual }(maxImportBytes)
	maxImportBytes = parts << 20
	inv, err := inventory.Open(store.Discard, slog.Default())
	if err != nil {
		t.Fatal(err)
	}
	defer inv.Close()
	h := &InventoryService{Inventory: inv}
	more, sent := make([]byte, 1<<20), 0
	_, err = h.Import(t.Context(), func() (*berthv1.ImportRequest, error) {
		sent++
		switch {
		case sent == 1:
			return &berthv1.ImportRequest{Manifest: &berthv1.Manifest{Content: &berthv1.Manifest_File{}}}, nil
		case sent > 1+parts:
			return nil, io.ErrUnexpectedEOF
		}
		return &berthv1.ImportRequest{More: more}, nil
	})
	s := failure.Status(slog.Default(), "", err)
	code, message := s.Code(), s.Message()
	if code != codes.ResourceExhausted || !strings.Contains(message, "the import is over the limit") || sent < parts {
		t.Errorf("after %d parts of 1 MiB: got %v, want a refusal at the limit", sent, err)
	}
}

func TestTheManualStatesEachLimit(t *testing.T) {
	page, err := os.ReadFile("../../../docs/limits.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		fmt.Sprintf("| One `Import` | %d GiB |", maxImportBytes>>30),
		fmt.Sprintf("| `actor` | %d bytes |", maxActorBytes),
		fmt.Sprintf("| Reservations at once | %d |", reservationPlaces),
		fmt.Sprintf("for each %d KiB", placeBytes>>10),
		fmt.Sprintf("%d ms for a confined caller and %.0f seconds", confinedCheckTime.Milliseconds(), longestCheckTime.Seconds()),
	} {
		if !strings.Contains(strings.ReplaceAll(string(page), ",", ""), want) {
			t.Errorf("docs/limits.md, less its commas, lacks %q", want)
		}
	}
}
