package rpc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/berthproject/berth/clients/cli/internal/host"
	"github.com/berthproject/berth/clients/cli/internal/render"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

const partBytes = 1 << 20

// ImportFiles streams files to the inventory as one revision. first carries the
// options of the call, and namespace is that of objects that name none.
func (c *Client) ImportFiles(ctx context.Context, h *host.Host, paths []string, first *berthv1.ImportRequest, namespace string) (*berthv1.ImportResponse, error) {
	ctx, abandon := context.WithCancel(ctx) // a stream that is cut commits nothing
	defer abandon()
	stream, err := c.Import(ctx)
	if err != nil {
		return nil, err
	}
	var sent atomic.Int64
	var finished atomic.Bool
	stopProgress := render.Progress(h.Err, func() string {
		if finished.Load() {
			return fmt.Sprintf("importing: reading and storing %d MB", sent.Load()/1e6)
		}
		return fmt.Sprintf("importing: sent %d MB", sent.Load()/1e6)
	})
	defer stopProgress()

	sendFile := func(name string, content io.Reader) error {
		manifest := &berthv1.Manifest{Name: name, Namespace: namespace, Content: &berthv1.Manifest_File{}}
		for {
			data, err := io.ReadAll(io.LimitReader(content, partBytes))
			if err != nil {
				return err
			}
			sent.Add(int64(len(data)))
			err = stream.Send(&berthv1.ImportRequest{Manifest: manifest, More: data})
			if err != nil || len(data) < partBytes {
				return err
			}
			manifest = nil // only a file's first part has one
		}
	}
	err = stream.Send(first)
	if err == nil {
		err = h.EachFile(paths, sendFile)
	}
	if err != nil && !errors.Is(err, io.EOF) { // EOF from Send: the server has an error to give
		return nil, err
	}
	finished.Store(true)
	return stream.CloseAndRecv()
}
