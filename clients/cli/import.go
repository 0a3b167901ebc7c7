package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

const partBytes = 1 << 20

// importFiles streams files to the inventory as one revision. first carries the
// options of the call.
func (s *session) importFiles(ctx context.Context, c client, paths []string, first *berthv1.ImportRequest, namespace string) (*berthv1.ImportResponse, error) {
	ctx, abandon := context.WithCancel(ctx) // a stream that is cut commits nothing
	defer abandon()
	stream, err := c.Import(ctx)
	if err != nil {
		return nil, err
	}
	var sent atomic.Int64
	var finished atomic.Bool
	defer s.showProgress(func() string {
		if finished.Load() {
			return fmt.Sprintf("importing: reading and storing %d MB", sent.Load()/1e6)
		}
		return fmt.Sprintf("importing: sent %d MB", sent.Load()/1e6)
	})()

	if err = stream.Send(first); err == nil {
		err = s.eachFile(paths, func(name string, content io.Reader) error {
			part := &berthv1.ImportRequest{Manifest: &berthv1.Manifest{Name: name, Namespace: namespace, Content: &berthv1.Manifest_File{}}}
			for {
				var err error
				if part.More, err = io.ReadAll(io.LimitReader(content, partBytes)); err != nil {
					return err
				}
				sent.Add(int64(len(part.More)))
				if err := stream.Send(part); err != nil || len(part.More) < partBytes {
					return err
				}
				part = &berthv1.ImportRequest{}
			}
		})
	}
	if err != nil && !errors.Is(err, io.EOF) { // EOF from Send: the server has an error to give
		return nil, err
	}
	finished.Store(true)
	return stream.CloseAndRecv()
}
