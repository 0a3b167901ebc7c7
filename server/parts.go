package server

import "google.golang.org/protobuf/proto"

// maxPartItems is the most items that one message of a stream carries.
const maxPartItems = 1000

// parts gathers the items of a stream into messages that any client accepts.
type parts[T proto.Message] struct {
	send  func([]T) error
	items []T
	bytes int
}

// add first sends the items so far, if there is no room for one more.
func (p *parts[T]) add(item T) (err error) {
	size := proto.Size(item)
	if len(p.items) == maxPartItems || len(p.items) > 0 && p.bytes+size > maxPageBytes {
		err = p.flush()
	}
	p.items, p.bytes = append(p.items, item), p.bytes+size
	return err
}

// flush sends the items so far, even if there are none.
func (p *parts[T]) flush() error {
	items := p.items
	p.items, p.bytes = nil, 0
	return p.send(items)
}
