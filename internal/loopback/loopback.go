// Package loopback finds addresses for the programs that tests start, stop and start again.
package loopback

import (
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
)

// The system hands out ports from 32768 on Linux, and higher elsewhere. One of those
// could go to any other socket before a program listens on it, or while it is down.
const firstPort, ports = 20000, 10000

// claims keep the UDP port of each address, so that no other test takes the same.
var (
	mu     sync.Mutex
	claims []net.PacketConn
)

// Addresses returns HOST:PORTs that nothing listens on. They are the caller's until
// its process ends.
func Addresses(count int) (addresses []string, err error) {
	mu.Lock()
	defer mu.Unlock()
	for _, i := range rand.Perm(ports) {
		address := fmt.Sprint("127.0.0.1:", firstPort+i)
		if err = claim(address); err == nil {
			if addresses = append(addresses, address); len(addresses) == count {
				return addresses, nil
			}
		}
	}
	return nil, fmt.Errorf("no port is free: %w", err)
}

func claim(address string) error {
	held, err := net.ListenPacket("udp", address)
	if err != nil {
		return err
	}
	claims = append(claims, held)
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	return listener.Close()
}
