package plane

import (
	"net"
	"sync"
)

// Wire is a way to an address on loopback, which can be cut.
type Wire struct {
	Address string

	mu          sync.Mutex
	changed     sync.Cond
	held        [2]bool // requests, and answers
	connections map[net.Conn]bool
}

// Wire listens for the rest of the test.
func (c *Cluster) Wire(to string) *Wire {
	c.t.Helper()
	w := &Wire{Address: c.FreeAddress(), connections: map[net.Conn]bool{}}
	w.changed.L = &w.mu
	listener, err := net.Listen("tcp", w.Address)
	c.must(err)
	c.t.Cleanup(func() {
		listener.Close()
		w.Mend(true)
	})
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", to)
			if err != nil {
				near.Close()
				continue
			}
			go w.relay(0, near, far)
			go w.relay(1, far, near)
		}
	}()
	return w
}

// Cut holds back what is sent in one direction or both. Nobody is told.
func (w *Wire) Cut(requests, answers bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.held = [2]bool{requests, answers}
}

// Mend delivers what was held back, however late, or else loses it with its connections.
func (w *Wire) Mend(lose bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for conn := range w.connections {
		if lose {
			conn.Close()
		}
	}
	w.held = [2]bool{}
	w.changed.Broadcast()
}

func (w *Wire) relay(direction int, from, to net.Conn) {
	w.mu.Lock()
	w.connections[from] = true
	w.mu.Unlock()
	var err error
	for buffer := make([]byte, 64<<10); err == nil; {
		var n int
		n, err = from.Read(buffer)
		w.mu.Lock()
		for w.held[direction] {
			w.changed.Wait()
		}
		w.mu.Unlock()
		if err == nil {
			_, err = to.Write(buffer[:n])
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.connections, from)
	to.Close()
}
