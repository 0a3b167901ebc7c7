// Package plane runs a real Kubernetes control plane on loopback, and Berth's
// programs beside it. Start one for all of a package's tests; each test then takes
// its turn with [Plane.Begin].
package plane

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/berthproject/berth/internal/loopback"
)

// Plane is etcd, kube-apiserver, kube-controller-manager and kube-scheduler, with a
// stand-in for the kubelets.
type Plane struct {
	// Kubeconfig is the file of an administrator.
	Kubeconfig string

	dir, url, token string
	programs        map[string]string // paths by name
	client          *http.Client
	built           func() error
	tests           int

	etcd, apiServer, controllers, scheduler *Process
	stopKubelet                             func()
}

// Options are flags for the programs. They come last, and so override the plane's own.
type Options struct {
	APIServer, Controllers, Scheduler []string
	// SchedulerConfig is a KubeSchedulerConfiguration, as YAML.
	SchedulerConfig string
}

// Start returns when the API server is ready. It builds Berth's programs meanwhile.
func Start() (*Plane, error) {
	p, err := StartBare(Options{APIServer: []string{"--feature-gates=MutatingAdmissionPolicy=true", "--runtime-config=admissionregistration.k8s.io/v1beta1=true"}})
	if err != nil {
		return nil, err
	}
	p.built = sync.OnceValue(p.build)
	go p.built() //nolint:errcheck // whoever needs a program gets the error
	ctx, cancel := context.WithCancel(context.Background())
	var kubelet sync.WaitGroup
	kubelet.Go(func() { p.runKubelet(ctx) })
	p.stopKubelet = func() { cancel(); kubelet.Wait() }
	return p, nil
}

// StartBare is Start with neither Berth's programs nor a stand-in for the kubelets.
func StartBare(options Options) (_ *Plane, err error) {
	p := &Plane{token: rand.Text(), programs: map[string]string{}, stopKubelet: func() {}}
	p.built = func() error { return errors.New("a bare plane has none of Berth's programs") }
	for _, name := range []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl"} {
		if p.programs[name], err = find(name); err != nil {
			return nil, err
		}
	}
	if p.dir, err = os.MkdirTemp("", "berth-plane-"); err != nil {
		return nil, err
	}
	if err := p.start(options); err != nil {
		return nil, errors.Join(err, p.Stop())
	}
	return p, nil
}

func (p *Plane) start(options Options) error {
	addresses, err := loopback.Addresses(3)
	if err != nil {
		return err
	}
	storage, peers := "http://"+addresses[0], "http://"+addresses[1]
	host, port, _ := net.SplitHostPort(addresses[2])
	p.url, p.Kubeconfig = "https://"+addresses[2], p.path("admin.kubeconfig")
	if err := p.writeCredentials(); err != nil {
		return err
	}

	p.etcd = p.process("etcd", "--data-dir", p.path("etcd"), "--unsafe-no-fsync",
		"--listen-client-urls", storage, "--advertise-client-urls", storage,
		"--listen-peer-urls", peers, "--initial-advertise-peer-urls", peers, "--initial-cluster", "default="+peers)
	p.apiServer = p.process("kube-apiserver", "--etcd-servers", storage, "--cert-dir", p.dir,
		"--bind-address", host, "--advertise-address", host, "--secure-port", port,
		"--endpoint-reconciler-type=none", // it refuses a loopback address
		"--service-cluster-ip-range=10.96.0.0/16", "--authorization-mode=RBAC", "--token-auth-file", p.path("tokens.csv"),
		"--service-account-issuer", p.url, "--service-account-key-file", p.path("accounts.key"),
		"--service-account-signing-key-file", p.path("accounts.key"),
		"--disable-admission-plugins=TaintNodesByCondition")
	// The node lifecycle controller runs, since it is what taints a cordoned node,
	// but waits a day for heartbeats.
	p.controllers = p.process("kube-controller-manager", "--kubeconfig", p.Kubeconfig, "--leader-elect=false", "--secure-port=0",
		"--node-monitor-grace-period=24h", "--node-startup-grace-period=24h", "--kube-api-qps=500", "--kube-api-burst=500")
	p.scheduler = p.process("kube-scheduler", "--config", p.path("scheduler.json"), "--secure-port=0")
	p.apiServer.command = append(p.apiServer.command, options.APIServer...)
	p.controllers.command = append(p.controllers.command, options.Controllers...)
	p.scheduler.command = append(p.scheduler.command, options.Scheduler...)

	if err := p.etcd.start(); err != nil {
		return err
	}
	if err := p.startAPIServer(); err != nil {
		return fmt.Errorf("%w\n%s", err, p.etcd.tail())
	}
	return errors.Join(p.controllers.start(), p.restartScheduler(options.SchedulerConfig))
}

func (p *Plane) startAPIServer() error {
	if err := p.apiServer.start(); err != nil {
		return err
	}
	return p.apiServer.await(func() (err error) {
		if p.client == nil { // the server writes its certificate when it first starts
			if p.client, err = trusting(p.path("apiserver.crt")); err != nil {
				return err
			}
		}
		return p.call(context.Background(), http.MethodGet, "/readyz", nil, nil)
	})
}

// writeCredentials writes the administrator's token, and the key that signs those
// of service accounts.
func (p *Plane) writeCredentials() error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	encoded, err := x509.MarshalECPrivateKey(key)
	return errors.Join(err,
		os.WriteFile(p.path("accounts.key"), pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: encoded}), 0o600),
		os.WriteFile(p.path("tokens.csv"), []byte(p.token+",admin,admin,system:masters\n"), 0o600),
		p.writeKubeconfig(p.Kubeconfig, p.token))
}

func (p *Plane) writeKubeconfig(path, token string) error {
	return os.WriteFile(path, fmt.Appendf(nil, `apiVersion: v1
kind: Config
current-context: plane
contexts: [{name: plane, context: {cluster: plane, user: plane}}]
clusters: [{name: plane, cluster: {server: %q, certificate-authority: %q}}]
users: [{name: plane, user: {token: %q}}]
`, p.url, p.path("apiserver.crt"), token), 0o600)
}

func (p *Plane) path(name string) string { return filepath.Join(p.dir, name) }

func (p *Plane) process(name string, args ...string) *Process {
	return &Process{command: append([]string{p.programs[name]}, args...), log: p.path(name + ".log")}
}

// processes are in the order to stop them.
func (p *Plane) processes() []*Process {
	return slices.DeleteFunc([]*Process{p.scheduler, p.controllers, p.apiServer, p.etcd}, func(p *Process) bool { return p == nil })
}

// Check returns an error, with the end of its log, if a program has exited.
func (p *Plane) Check() error {
	for _, process := range p.processes() {
		if !process.alive() {
			return fmt.Errorf("a program has exited\n%s", process.tail())
		}
	}
	return nil
}

// Stop ends the processes and removes their files.
func (p *Plane) Stop() error {
	p.stopKubelet()
	for _, process := range p.processes() {
		process.Kill()
	}
	_ = p.built() // only so that it writes no more
	return os.RemoveAll(p.dir)
}
