package e2e_test

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/test/internal/plane"
)

// What a kubelet would do for the chart's pods, with a process for a container.

// container is a pod's program, running.
type container struct {
	*plane.Process
	root    string            // the folder that stands for /
	ports   map[string]string // loopback addresses, by the name of the port
	service string            // the name that callers use
	ca      string            // the file that they trust
}

func (r installation) secret(name string) map[string][]byte {
	r.t.Helper()
	var secret corev1.Secret
	r.must(r.Call(http.MethodGet, "/api/v1/namespaces/"+r.Namespace+"/secrets/"+name, nil, &secret))
	return secret.Data
}

func (r installation) configMap(name string) map[string][]byte {
	r.t.Helper()
	var object corev1.ConfigMap
	r.must(r.Call(http.MethodGet, "/api/v1/namespaces/"+r.Namespace+"/configmaps/"+name, nil, &object))
	files := map[string][]byte{}
	for key, text := range object.Data {
		files[key] = []byte(text)
	}
	return files
}

// mount writes a volume's files into a folder.
func (r installation) mount(folder, account string, volume corev1.Volume) {
	r.t.Helper()
	r.must(os.MkdirAll(folder, 0o700))
	write := func(files map[string][]byte, items []corev1.KeyToPath) {
		for key, data := range files {
			if items == nil {
				r.must(os.WriteFile(filepath.Join(folder, key), data, 0o600))
			} else if i := slices.IndexFunc(items, func(item corev1.KeyToPath) bool { return item.Key == key }); i >= 0 {
				r.must(os.WriteFile(filepath.Join(folder, items[i].Path), data, 0o600))
			}
		}
	}
	switch {
	case volume.Secret != nil:
		write(r.secret(volume.Secret.SecretName), volume.Secret.Items)
	case volume.ConfigMap != nil:
		write(r.configMap(volume.ConfigMap.Name), volume.ConfigMap.Items)
	case volume.Projected != nil && !strings.HasPrefix(volume.Name, "kube-api-access-"):
		for _, source := range volume.Projected.Sources {
			switch token := source.ServiceAccountToken; {
			case source.Secret != nil:
				write(r.secret(source.Secret.Name), source.Secret.Items)
			case source.ConfigMap != nil:
				write(r.configMap(source.ConfigMap.Name), source.ConfigMap.Items)
			case token != nil:
				write(map[string][]byte{token.Path: []byte(r.Kubectl("create", "token", account, "--audience", token.Audience))}, nil)
			}
		}
	}
}

// run starts a pod's command with its own arguments, and waits for its probes. Only
// paths and addresses differ, and a kubeconfig of the pod's account stands for
// --in-cluster, which reads a fixed path.
func (r installation) run(pod corev1.Pod) *container {
	r.t.Helper()
	spec, account := pod.Spec.Containers[0], pod.Spec.ServiceAccountName
	c := &container{root: r.t.TempDir(), ports: map[string]string{}, service: account + "." + r.Namespace + ".svc"}
	c.ca = r.File(string(r.configMap(account + "-ca")["ca.crt"]))
	changes := []string{"--in-cluster", "--kubeconfig=" + r.KubeconfigOf(r.Namespace, account)}
	for _, mount := range spec.VolumeMounts {
		i := slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })
		r.mount(c.root+mount.MountPath, account, pod.Spec.Volumes[i])
		changes = append(changes, "="+mount.MountPath, "="+c.root+mount.MountPath)
	}
	for name, address := range r.services {
		changes = append(changes, "="+name, "="+address)
	}
	for _, port := range spec.Ports {
		for c.ports[port.Name] == "" {
			if address := r.FreeAddress(); !slices.Contains(changes, "="+address) {
				c.ports[port.Name] = address
			}
		}
		changes = append(changes, fmt.Sprint("=:", port.ContainerPort), "="+c.ports[port.Name])
	}
	args := slices.Clone(spec.Args)
	for i, arg := range args {
		args[i] = strings.NewReplacer(changes...).Replace(arg)
	}
	c.Process = r.Run(spec.Command[0], args...)
	for _, probe := range []*corev1.Probe{spec.StartupProbe, spec.LivenessProbe, spec.ReadinessProbe} {
		if probe != nil {
			r.Eventually(func() error { return c.probe(probe) })
		}
	}
	var service corev1.Service
	r.must(r.Call(http.MethodGet, "/api/v1/namespaces/"+r.Namespace+"/services/"+account, nil, &service))
	for _, port := range service.Spec.Ports {
		r.services[fmt.Sprint(c.service, ":", port.Port)] = c.ports[port.TargetPort.StrVal]
	}
	return c
}

func (c *container) probe(probe *corev1.Probe) error {
	if get := probe.HTTPGet; get != nil {
		_, err := c.fetch(strings.ToLower(string(get.Scheme))+"://"+c.ports[get.Port.StrVal]+get.Path, "", "")
		return err
	}
	conn, err := net.Dial("tcp", c.ports[probe.TCPSocket.Port.StrVal])
	if err != nil {
		return err
	}
	return conn.Close()
}

// fetch gets a URL, or posts a body to it, as a caller of the pod's Service would.
func (c *container) fetch(url, token, body string, certificates ...tls.Certificate) (string, error) {
	ca, err := os.ReadFile(c.ca)
	if err != nil {
		return "", err
	}
	config := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: c.service, Certificates: certificates}
	config.RootCAs.AppendCertsFromPEM(ca)
	request, err := http.NewRequest(http.MethodGet, url, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	if body != "" {
		request.Method = http.MethodPost
		request.Header.Set("Content-Type", "application/json")
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	client := http.Client{Timeout: time.Minute, Transport: &http.Transport{TLSClientConfig: config, DisableKeepAlives: true}}
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s: %s: %s", url, response.Status, answer)
	}
	return string(answer), err
}
