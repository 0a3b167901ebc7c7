package handlers

import (
	"cmp"
	"context"
	"errors"
	"io"

	"google.golang.org/protobuf/proto"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
	"github.com/berthproject/berth/internal/collector"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server/internal/failure"
	"github.com/berthproject/berth/server/internal/fromproto"
)

// maxImportBytes is twice the JSON of a million real pods.
var maxImportBytes = 8 << 30

// largeImportBytes is the size from which an import's garbage is worth a collection.
const largeImportBytes = 8 << 20

// While more than hugeImportObjects are committed, memory matters more than time, and the heap may
// grow by only hugeImportGrowth percent between collections.
const hugeImportObjects, hugeImportGrowth = 250_000, 25

// Import reads each file as it arrives, and commits at the end.
func (h *InventoryService) Import(ctx context.Context, receive func() (*berthv1.ImportRequest, error)) (*berthv1.ImportResponse, error) {
	in, stream := fromproto.NewWriteInput(ctx), &importStream{receive: receive}
	defer func() {
		if stream.size > largeImportBytes {
			h.Inventory.ReleaseMemory()
		}
	}()
	stream.next()
	first := stream.part
	var records []manifest.Record
	for !stream.ended {
		file := stream.part.GetManifest()
		stream.part.Manifest = nil
		var more []manifest.Record
		var err error
		switch _, isFile := file.GetContent().(*berthv1.Manifest_File); {
		case isFile:
			more, err = fromproto.ReadStream(&in, file, stream, engine.Read)
		case len(stream.part.GetMore()) > 0:
			err = failure.Invalid(errors.New(`"more" must follow a manifest that has "file" content`))
		case file != nil:
			more, err = fromproto.Read(&in, file, engine.Read)
		default:
			stream.next()
		}
		if err := cmp.Or(stream.err, err); err != nil {
			return nil, err
		}
		if records == nil { // one file may have nearly all
			records, more = more, nil
		}
		records = append(records, more...)
	}
	if stream.err != nil {
		return nil, stream.err
	}
	if len(records) > hugeImportObjects {
		defer collector.Pace(hugeImportGrowth)()
	}
	response, err := h.apply(ctx, &in, records, applyOptions{actor: first.GetActor(), expected: first.ExpectedRevision, skipMirrored: first.GetSkipMirrored()})
	if err != nil {
		return nil, err
	}
	return &berthv1.ImportResponse{Revision: response.Revision, Counts: response.Counts, Report: response.Report}, nil
}

// importStream is the parts of an import. As a reader, it gives what is left of one file.
type importStream struct {
	receive func() (*berthv1.ImportRequest, error)
	part    *berthv1.ImportRequest // less what has been taken from it; nil if there was none
	size    int
	ended   bool
	err     error // what ended it, unless its caller did
}

func (s *importStream) next() {
	part, err := s.receive()
	if s.size += proto.Size(part); err == nil && s.size > maxImportBytes {
		err = failure.Because(berthv1.ErrorReason_ERROR_REASON_OVER_LIMIT, "the import is over the limit of %d GiB", maxImportBytes>>30)
	}
	s.part, s.ended = part, err != nil
	if err != io.EOF { //nolint:errorlint // a broken stream may wrap EOF, and must not commit
		s.err = err
	}
}

func (s *importStream) Read(p []byte) (int, error) {
	for !s.ended && s.part.GetManifest() == nil {
		if n := copy(p, s.part.GetMore()); n > 0 || len(p) == 0 {
			s.part.More = s.part.More[n:]
			return n, nil
		}
		s.next()
	}
	return 0, cmp.Or(s.err, io.EOF)
}
