package handlers

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server/internal/failure"
	"github.com/berthproject/berth/server/internal/fromproto"
)

// maxImportBytes is twice the JSON of a million real pods.
const maxImportBytes = 8 << 30

// largeImportBytes is the size from which an import's garbage is worth a collection.
const largeImportBytes = 8 << 20

// Import reads each file as its last part arrives, and commits at the end.
func (h *InventoryService) Import(ctx context.Context, receive func() (*berthv1.ImportRequest, error)) (*berthv1.ImportResponse, error) {
	var (
		in      = fromproto.NewWriteInput(ctx)
		records []manifest.Record
		first   = &berthv1.ImportRequest{}
		file    *berthv1.Manifest
		rest    [][]byte // of file; joined once, as appending copied it five times over
		size    int
	)
	defer func() {
		if size > largeImportBytes {
			h.Inventory.ReleaseMemory()
		}
	}()
	for parts := 0; ; parts++ {
		part, err := receive()
		ended := err == io.EOF //nolint:errorlint // a broken stream may wrap EOF, and must not commit
		if err != nil && !ended {
			return nil, err
		}
		if parts == 0 && !ended {
			first = part
		}
		if file != nil && (ended || part.GetManifest() != nil) {
			if content, ok := file.GetContent().(*berthv1.Manifest_File); ok {
				content.File, rest = bytes.Join(slices.Insert(rest, 0, content.File), nil), nil
			}
			more, err := fromproto.Read(&in, file, engine.Read)
			if err != nil {
				return nil, err
			}
			records, file.Content = append(records, more...), nil
		}
		if ended {
			break
		}
		if part.GetManifest() != nil {
			file = part.GetManifest()
		}
		size += proto.Size(part)
		if size > maxImportBytes {
			return nil, failure.Because(berthv1.ErrorReason_ERROR_REASON_OVER_LIMIT, "the import is over the limit of %d GiB", maxImportBytes>>30)
		}
		if len(part.GetMore()) > 0 {
			if _, ok := file.GetContent().(*berthv1.Manifest_File); !ok {
				return nil, failure.Invalid(errors.New(`"more" must follow a manifest that has "file" content`))
			}
			rest = append(rest, part.GetMore())
		}
	}
	response, err := h.apply(ctx, &in, records, applyOptions{actor: first.GetActor(), expected: first.ExpectedRevision, skipMirrored: first.GetSkipMirrored()})
	if err != nil {
		return nil, err
	}
	return &berthv1.ImportResponse{Revision: response.Revision, Counts: response.Counts, Report: response.Report}, nil
}
