package handlers

import "google.golang.org/protobuf/proto"

// maxBatchItems is the most items that one message of a stream carries.
const maxBatchItems = 1000

// batcher gathers the items of a stream into messages that any client accepts.
type batcher[T proto.Message] struct {
	send  func([]T) error
	items []T
	bytes int
}

// add first sends the items so far, if there is no room for one more.
func (b *batcher[T]) add(item T) (err error) {
	size := proto.Size(item)
	if len(b.items) == maxBatchItems || len(b.items) > 0 && b.bytes+size > maxPageBytes {
		err = b.flush()
	}
	b.items, b.bytes = append(b.items, item), b.bytes+size
	return err
}

// flush sends the items so far, even if there are none.
func (b *batcher[T]) flush() error {
	items := b.items
	b.items, b.bytes = nil, 0
	return b.send(items)
}
