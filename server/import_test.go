package server_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/proto/berth/v1/berthv1connect"
)

// inParts is a file, cut in the middle of its words.
func inParts(objects ...string) []*berthv1.ImportRequest {
	parts := []*berthv1.ImportRequest{{Manifest: &berthv1.Manifest{Content: &berthv1.Manifest_File{}}}}
	for more := range slices.Chunk([]byte(documents(objects...)), 37) {
		parts = append(parts, &berthv1.ImportRequest{More: more})
	}
	return parts
}

func (c *client) importAll(parts []*berthv1.ImportRequest) (*berthv1.ImportResponse, error) {
	stream := c.Import(c.t.Context())
	for _, part := range parts {
		if stream.send(part) != nil {
			break // finish has the reason
		}
	}
	return stream.finish()
}

func TestImportIsOneRevision(t *testing.T) {
	onEachTransport(t, func(t *testing.T, c *client) {
		parts := slices.Concat(inParts(node("a", 1), node("b", 1)), []*berthv1.ImportRequest{{Manifest: text(pod("p", 1))}}, inParts(node("c", 1)))
		parts[0].Actor, parts[0].ExpectedRevision = "importer", new(uint64(0))
		response, err := c.importAll(parts)
		must(t, err)
		equal(t, "counts", response.Counts, &berthv1.ChangeCounts{Created: 4})
		equal(t, "history", c.watch(0).next(t), "1: importer put Node/a, importer put Node/b, importer put Node/c, importer put Pod/p")

		_, err = c.importAll(parts)
		refused(t, err, codes.Aborted)
		c.holds("1: Node/a Node/b Node/c Pod/p")
	})
}

func TestABadImportCommitsNothing(t *testing.T) {
	onEachTransport(t, func(t *testing.T, c *client) {
		_, err := c.importAll(slices.Concat(inParts(node("a", 1)), inParts(node("Not a name", 1))))
		refused(t, err, codes.InvalidArgument, "metadata.name")
		_, err = c.importAll(inParts(node("a", 1))[1:])
		refused(t, err, codes.InvalidArgument, `"more"`)
		c.holds("0:")
	})
}

func TestACancelledImportCommitsNothing(t *testing.T) {
	for name, dial := range transports {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			c := dial(t, start(t, dir))
			ctx, cancel := context.WithCancel(t.Context())
			stream := c.Import(ctx)
			for _, part := range slices.Concat(inParts(node("a", 1)), inParts(node("b", 1))) {
				must(t, stream.send(part))
			}
			c.holds("0:")
			cancel()
			c.service.stop() // waits for the call to end
			dial(t, start(t, dir)).holds("0:")
		})
	}
}

func TestAnImportThatEndsWithinAMessageCommitsNothing(t *testing.T) {
	s := start(t, t.TempDir())
	part, err := proto.Marshal(&berthv1.ImportRequest{Manifest: text(node("a", 1))})
	must(t, err)
	framed := append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(part))), part...)
	for _, kept := range []int{2, 5, 20} { // in the prefix, after it, in the message
		body := bytes.NewReader(slices.Concat(framed, framed[:kept]))
		response, err := httpClient(t).Post(s.url+berthv1connect.InventoryServiceImportProcedure, "application/connect+proto", body)
		must(t, err)
		answer, err := io.ReadAll(response.Body)
		must(t, err)
		must(t, response.Body.Close())
		if !strings.Contains(string(answer), `"error"`) {
			t.Errorf("with %d bytes of the last message the answer is %q, want an error", kept, answer)
		}
	}
	overGRPC(t, s).holds("0:")
}
