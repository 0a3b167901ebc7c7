package expander

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/types/known/emptypb"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/berthproject/berth/clients/berth"
	"github.com/berthproject/berth/clients/internal/secrets/secretstest"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// The cluster is full, and each new node loses a CPU to a DaemonSet.
const cluster = `
{apiVersion: v1, kind: Node, metadata: {name: full}, status: {allocatable: {cpu: 1, pods: 110}}}
---
{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: logs}, spec: {selector: {matchLabels: {app: logs}},
  template: {metadata: {labels: {app: logs}}, spec: {containers: [{name: c, image: c, resources: {requests: {cpu: 1}}}]}}}}
`

// Real replicas differ in the name of their token's volume, and so do these.
func podYAML(name, spec string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s, namespace: default},
  spec: {%s volumes: [{name: token-%[1]s, emptyDir: {}}], containers: [{name: c, image: c, resources: {requests: {cpu: 2}}}]}, status: {phase: Pending, qosClass: Burstable}}`, name, spec)
}

func podsOf(t testing.TB, count int, spec string) (pods [][]byte) {
	for i := range count {
		var pod corev1.Pod
		must(t, yaml.Unmarshal([]byte(podYAML(fmt.Sprint("web-", i), spec)), &pod))
		data, err := pod.Marshal()
		must(t, err)
		pods = append(pods, data)
	}
	return pods
}

// group is an option. One with no CPU has no template.
type group struct {
	id         string
	nodes, cpu int
}

// encoding is the numbers of the fields for nodes and for pods. The tests write and
// read the wire by hand, so that a wrong number in the proto file fails them.
type encoding struct{ nodes, pods protowire.Number }

var embedded, asBytes = encoding{2, 4}, encoding{3, 5}

func field(to []byte, number protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(to, number, protowire.BytesType), value)
}

func requestOf(t testing.TB, groups []group, pods [][]byte, encodings ...encoding) (request []byte) {
	for _, g := range groups {
		var node corev1.Node
		must(t, yaml.Unmarshal(fmt.Appendf(nil, `{metadata: {name: %q, labels: {kubernetes.io/hostname: %[1]q, node.kubernetes.io/instance-type: c%d}},
  status: {allocatable: {cpu: %[2]d, pods: 110}}}`, "template-node-for-https://compute.example/Groups/"+g.id, g.cpu), &node))
		template, err := node.Marshal()
		must(t, err)
		option := protowire.AppendVarint(protowire.AppendTag(field(nil, 1, []byte(g.id)), 2, protowire.VarintType), uint64(g.nodes))
		for _, e := range encodings {
			for _, pod := range pods {
				option = field(option, e.pods, pod)
			}
			if g.cpu > 0 {
				request = field(request, e.nodes, field(field(nil, 1, []byte(g.id)), 2, template))
			}
		}
		request = field(request, 1, option)
	}
	return request
}

// firstFields returns each value of field 1 at the start of a message.
func firstFields(message []byte) (values [][]byte) {
	for len(message) > 0 && message[0] == byte(protowire.EncodeTag(1, protowire.BytesType)) {
		value, size := protowire.ConsumeBytes(message[1:])
		values, message = append(values, value), message[1+size:]
	}
	return values
}

func listen(t testing.TB) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener
}

// background runs do until the test ends.
func background(t testing.TB, do func(context.Context) error) {
	done := make(chan error)
	go func() { done <- do(t.Context()) }()
	t.Cleanup(func() { must(t, <-done) })
}

func serveBerth(t testing.TB, inventory ...string) (address string) {
	s, err := server.Open(server.Config{})
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	listener := listen(t)
	background(t, func(ctx context.Context) error { return s.Serve(ctx, listener, nil) })
	client, err := berth.Dial(listener.Addr().String())
	must(t, err)
	defer client.Close()
	for _, text := range inventory {
		put := &berthv1.Change_Put{Put: &berthv1.Manifest{Content: &berthv1.Manifest_Text{Text: text}}}
		_, err = client.Inventory().Apply(t.Context(), &berthv1.ApplyRequest{Changes: []*berthv1.Change{{Change: put}}})
		must(t, err)
	}
	return listener.Addr().String()
}

// shim is a running berth-expander, as the autoscaler sees it.
type shim struct {
	conn    *grpc.ClientConn
	serving chan string
	mu      sync.Mutex
	log     strings.Builder
}

func (s *shim) Write(line []byte) (int, error) {
	if _, address, ok := strings.Cut(string(line), " address="); ok {
		s.serving <- strings.TrimSpace(address)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log.Write(line)
}

func start(t testing.TB, flags ...string) *shim {
	s, files, cmd := &shim{serving: make(chan string, 2)}, secretstest.New(t, "expander"), Command()
	cmd.SetArgs(append(flags, "--listen=127.0.0.1:0", "--tls-cert", files.Cert, "--tls-key", files.Key))
	cmd.SetErr(s)
	background(t, func(ctx context.Context) error {
		defer close(s.serving)
		return cmd.ExecuteContext(ctx)
	})
	trust, err := credentials.NewClientTLSFromFile(files.Cert, "")
	must(t, err)
	s.conn, err = grpc.NewClient(<-s.serving, grpc.WithTransportCredentials(trust))
	must(t, err)
	t.Cleanup(func() { s.conn.Close() })
	return s
}

func call(t testing.TB, conn *grpc.ClientConn, request []byte) (ids []string, err error) {
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
	defer cancel()
	var in, out emptypb.Empty
	in.ProtoReflect().SetUnknown(request)
	err = conn.Invoke(ctx, "/grpcplugin.Expander/BestOptions", &in, &out)
	for _, option := range firstFields(out.ProtoReflect().GetUnknown()) {
		ids = append(ids, string(firstFields(option)[0]))
	}
	return ids, err
}

func (s *shim) expect(t testing.TB, request []byte, logged string, want ...string) {
	t.Helper()
	got, err := call(t, s.conn, request)
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Equal(got, want) || err != nil || !strings.Contains(s.log.String(), logged) {
		t.Errorf("kept %q (%v), want %q and %q in the log:\n%s", got, err, want, logged, &s.log)
	}
	s.log.Reset()
}

// Of four pods of 2 CPUs, two nodes of 4 take two after the DaemonSet. The others take all.
var groups = []group{{"tight", 2, 4}, {"snug", 2, 5}, {"huge", 1, 32}}

func TestEveryEncodingGetsTheSameAnswer(t *testing.T) {
	// Two of the pods are pending in the inventory, and two have not reached it.
	s := start(t, "--server", serveBerth(t, cluster, podYAML("web-0", ""), podYAML("web-1", "")))
	for _, encodings := range [][]encoding{{embedded}, {asBytes}, {embedded, asBytes}} {
		s.expect(t, requestOf(t, groups, podsOf(t, 4, ""), encodings...), "group=tight nodes=2 rank=3 placed=2 of=4", "snug")
	}
	s.expect(t, requestOf(t, append(groups, group{"twin", 2, 5}), podsOf(t, 4, ""), asBytes), "group=huge nodes=1 rank=3", "snug", "twin")
}

func TestRequestsCanPassFourMebibytes(t *testing.T) {
	pods := podsOf(t, 4, "initContainers: [{name: i, image: i, args: ["+strings.Repeat("x", 1200<<10)+"]}],")
	start(t, "--server", serveBerth(t, cluster)).expect(t, requestOf(t, groups, pods, asBytes), "placed=4", "snug")
}

func TestPricesAreReadForEachCall(t *testing.T) {
	path := filepath.Join(t.TempDir(), "prices.yaml")
	must(t, os.WriteFile(path, nil, 0o600))
	s, request := start(t, "--server", serveBerth(t, cluster), "--prices", path), requestOf(t, groups, podsOf(t, 4, ""), asBytes)
	for _, c := range []struct{ prices, logged, want string }{
		{"{c4: 0.1, c5: 0.5, c32: 0.9}", "cost=0.9", "huge"},
		{"\uFEFF---\r\n---\r\n# hourly\r\nc4: 0.1\r\nc5: 0.5\r\n---\r\nc32: 0.9\r\n---\r\n", "cost=0.9", "huge"},
		{"{c4: 0.1, c5: 0.5, c32: 0.9, snug: 0.4}", "cost=0.8", "snug"},
		{"{c32: 0.9}", "priced by their size", "snug"},
		{"{c32: cheap}", "read prices", "tight snug huge"},
		{"c32:", "must be a number", "tight snug huge"},
		{"c32: -1", "must be a number", "tight snug huge"},
	} {
		must(t, os.WriteFile(path, []byte(c.prices), 0o600))
		s.expect(t, request, c.logged, strings.Fields(c.want)...)
	}
}

func TestEveryOptionComesBackInDoubt(t *testing.T) {
	s, pods, all := start(t, "--server", serveBerth(t, cluster)), podsOf(t, 4, ""), []string{"tight", "snug", "huge"}
	for reason, pods := range map[string][][]byte{
		"have no pods":     nil,
		"a pod of tight":   {[]byte("\xff\xff")},
		"no option places": podsOf(t, 4, "nodeSelector: {disk: nvme},"),
		"not modelled":     podsOf(t, 4, "schedulingGroup: {podGroupName: team},"),
	} {
		s.expect(t, requestOf(t, groups, pods, asBytes), reason, all...)
	}
	s.expect(t, requestOf(t, append(groups, group{"bare", 1, 0}), pods, asBytes), "none was sent", append(all, "bare")...)
	s.expect(t, requestOf(t, append(groups, group{"none", 0, 4}), pods, asBytes), "not 0", append(all, "none")...)
	s.expect(t, requestOf(t, groups[:1], pods, asBytes), "", "tight")
	vast := requestOf(t, append(groups, group{"vast", 1, 123456789}), pods, asBytes)
	s.expect(t, bytes.ReplaceAll(vast, []byte("\t123456789"), []byte("\t1e-999999")), "a quantity is over the limit", append(all, "vast")...)

	request, gone := requestOf(t, groups, pods, asBytes), listen(t)
	start(t, "--server", serveBerth(t)).expect(t, request, "inventory is empty", all...)
	start(t, "--server", listen(t).Addr().String(), "--timeout=50ms").expect(t, request, "DeadlineExceeded", all...)
	gone.Close()
	start(t, "--server", gone.Addr().String()).expect(t, request, "Unavailable", all...)
}

func TestAMirrorThatLagsOrLacksDaemonSetsIsDoubted(t *testing.T) {
	for want, mirror := range map[string]*berthv1.MirrorState{
		"stale":      {Stale: true},
		"DaemonSets": {Unread: []*berthv1.UnreadKind{{Kind: "DaemonSet"}}},
		"<nil>":      {Unread: []*berthv1.UnreadKind{{Kind: "CronJob"}}},
	} {
		if got := doubt(&berthv1.RankOffersResponse{Revision: 1, Report: &berthv1.ReadReport{Mirror: mirror}}, 0); !strings.Contains(fmt.Sprint(got), want) {
			t.Errorf("%v: got %v, want %s", mirror, got, want)
		}
	}
}

func TestPlaintextIsRefused(t *testing.T) {
	conn, err := grpc.NewClient(start(t, "--server", serveBerth(t)).conn.Target(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	must(t, err)
	defer conn.Close()
	if ids, err := call(t, conn, requestOf(t, groups[:1], nil)); err == nil {
		t.Errorf("a plaintext call got %q", ids)
	}
}

func TestBadFlagsStopTheStart(t *testing.T) {
	files := secretstest.New(t, "expander")
	for want, flag := range map[string]string{
		"only over TLS": "--tls-cert=", "below the autoscaler's 5s": "--timeout=5s", "read prices": "--prices=" + files.Cert,
		"read the key": "--tls-key=missing", "go together": "--client-cert=" + files.Cert,
	} {
		cmd := Command()
		cmd.SetArgs([]string{"--listen=127.0.0.1:0", "--tls-cert", files.Cert, "--tls-key", files.Key, flag})
		cmd.SetErr(io.Discard)
		if err := cmd.ExecuteContext(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", flag, err, want)
		}
	}
}

// Twenty groups for 1,000 pods, through both servers.
func BenchmarkBestOptions(b *testing.B) {
	var many []group
	for i := range 20 {
		many = append(many, group{fmt.Sprint("group-", i), 1000 / (i + 2), 2*(i+2) + 1})
	}
	s, request := start(b, "--server", serveBerth(b, cluster)), requestOf(b, many, podsOf(b, 1000, ""), asBytes)
	for b.Loop() {
		s.expect(b, request, "rank=1 placed=1000", "group-18")
	}
}
