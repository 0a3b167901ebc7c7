package handlers

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/berthproject/berth/server/internal/failure"
	"github.com/berthproject/berth/store"
)

const (
	defaultPageSize = 500
	maxPageSize     = 5000
	// maxPageBytes keeps a page, or a part of a watched revision, within the 4 MiB
	// that gRPC clients accept by default.
	maxPageBytes = 3 << 20
)

type pagedRequest interface {
	GetRevision() uint64
	GetPageSize() int32
	GetPageToken() string
}

// page is one part of a list that is in the order of its keys.
type page struct {
	revision uint64 // to read; zero for the latest
	after    string // the key of the last item so far, on this page or the one before

	most, items, bytes int
}

func newPage(request pagedRequest) (*page, error) {
	p := &page{revision: request.GetRevision(), most: min(cmp.Or(max(int(request.GetPageSize()), 0), defaultPageSize), maxPageSize)}
	if token := request.GetPageToken(); token != "" {
		number, after, ok := strings.Cut(token, " ")
		revision, err := strconv.ParseUint(number, 10, 64)
		if err != nil || !ok {
			return nil, failure.Invalid(errors.New("the page token is not one that this call returned"))
		}
		p.revision, p.after = revision, after
	}
	return p, nil
}

// add counts an item, unless it must be left for the next page.
func (p *page) add(key string, item proto.Message) bool {
	p.bytes += proto.Size(item)
	if p.items == p.most || p.bytes > maxPageBytes && p.items > 0 {
		return false
	}
	p.items, p.after = p.items+1, key
	return true
}

// nextToken returns the token of the page after this one.
func (p *page) nextToken(at store.Revision) string { return fmt.Sprint(at, " ", p.after) }
