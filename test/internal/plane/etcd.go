package plane

import (
	"path/filepath"

	"github.com/berthproject/berth/internal/loopback"
)

// Etcd is an etcd for Berth's replicas. Unlike the control plane's it syncs its
// writes, so it can be killed.
type Etcd struct {
	*Process
	Address string // for clients, as HOST:PORT

	health string
}

// StartEtcd keeps its files in a folder, and returns when it answers. With a
// certificate and its key it serves TLS, to clients that show the same certificate.
func StartEtcd(dir, cert, key string) (*Etcd, error) {
	program, err := find("etcd")
	if err != nil {
		return nil, err
	}
	addresses, err := loopback.Addresses(3)
	if err != nil {
		return nil, err
	}
	clients, peers, metrics := "http://"+addresses[0], "http://"+addresses[1], "http://"+addresses[2]
	command := []string{program, "--data-dir", filepath.Join(dir, "etcd"), "--listen-metrics-urls", metrics,
		"--listen-peer-urls", peers, "--initial-advertise-peer-urls", peers, "--initial-cluster", "default=" + peers}
	if cert != "" {
		clients = "https://" + addresses[0]
		command = append(command, "--cert-file", cert, "--key-file", key, "--trusted-ca-file", cert, "--client-cert-auth")
	}
	command = append(command, "--listen-client-urls", clients, "--advertise-client-urls", clients)
	e := &Etcd{&Process{command: command, log: filepath.Join(dir, "etcd.log")}, addresses[0], metrics + "/health"}
	if err := e.Restart(); err != nil {
		e.Kill()
		return nil, err
	}
	return e, nil
}

// Restart kills etcd if it runs, starts it on the same data and address, and waits
// until it answers.
func (e *Etcd) Restart() error {
	e.Kill()
	if err := e.start(); err != nil {
		return err
	}
	return e.await(func() error { return healthy(e.health) })
}

// Etcd is StartEtcd for the rest of the test.
func (c *Cluster) Etcd(cert, key string) *Etcd {
	c.t.Helper()
	e, err := StartEtcd(c.t.TempDir(), cert, key)
	c.must(err)
	c.t.Cleanup(func() {
		if e.Kill(); c.t.Failed() {
			c.t.Log(e.tail())
		}
	})
	return e
}
