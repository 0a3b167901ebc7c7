package server_test

import (
	"bufio"
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/emptypb"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

var (
	program        = flag.String("berth", "../bin/berth", "the program that BenchmarkSiege runs")
	siegeTime      = flag.Duration("siege", 10*time.Second, "how long it lasts")
	siegeInventory = flag.String("inventory", "", "a file to load in place of its own 5,000 nodes")
)

const siegeMiB = 2048

// BenchmarkSiege has one tenant send the worst that is allowed to a server of 2 GiB, beside a
// stream of writes, a mirror and another tenant's quick calls. `make siege` runs it.
func BenchmarkSiege(b *testing.B) {
	cluster := newAPIServer(b, node("mirrored", 1))
	s, process := startBesieged(b, cluster)
	conn := dialGRPC(b, s)
	inventory, placement, admin := berthv1.NewInventoryServiceClient(conn), berthv1.NewPlacementServiceClient(conn), as(b, "admin")
	isStale := func() bool {
		status, err := inventory.Status(admin, &berthv1.StatusRequest{})
		return err != nil || !status.GetReady() || status.GetMirror().GetState().GetStale()
	}
	for deadline := time.Now().Add(time.Minute); isStale() && time.Now().Before(deadline); {
		time.Sleep(100 * time.Millisecond)
	}
	quick := func(int) error {
		return errorOf(placement.Schedule(as(b, "developer"), &berthv1.ScheduleRequest{Workload: workload(podIn("shop", "quick", 1, ""))}))
	}
	write := func(i int) error {
		return errorOf(inventory.Apply(admin, &berthv1.ApplyRequest{Changes: changes(put(node(fmt.Sprint("written-", i%10), 1+i)))}))
	}
	mirror := func(i int) error {
		cluster.put(node("mirrored", 2+i))
		for !isStale() {
			got, err := inventory.Get(admin, &berthv1.GetRequest{Ref: ref("Node", "mirrored")})
			if err != nil || !strings.Contains(got.GetObject().GetJson(), fmt.Sprintf(`"cpu":"%d"`, 1+i)) {
				return err
			}
			time.Sleep(20 * time.Millisecond)
		}
		return io.ErrNoProgress
	}
	idle := timed(b, min(*siegeTime, 20*time.Second), 10*time.Millisecond, quick)

	var (
		running                 sync.WaitGroup
		asked, written, mirrors []time.Duration
	)
	running.Go(func() { asked = timed(b, *siegeTime, 10*time.Millisecond, quick) })
	running.Go(func() { written = timed(b, *siegeTime, 20*time.Millisecond, write) })
	running.Go(func() { mirrors = timed(b, min(*siegeTime, 900*time.Second), time.Second, mirror) })
	// A container is killed for its anonymous memory. The kernel takes back pages of files.
	peak, files := 0, 0
	running.Go(func() {
		timed(b, *siegeTime, 20*time.Millisecond, func(int) error {
			anonymous, mapped, err := residentMiB(process)
			peak, files = max(peak, anonymous), max(files, mapped)
			return err
		})
	})
	besiege(b, dialGRPC(b, s))
	running.Wait()

	p99 := func(times []time.Duration) float64 { return times[len(times)*99/100].Seconds() * 1e3 }
	b.Logf("peak %d MiB, and %d of files; quick calls' median %v and p99 %.1f ms, idle %v and %.1f ms; writes' p99 %.0f ms, at most %v; the mirror lags at most %v",
		peak, files, asked[len(asked)/2], p99(asked), idle[len(idle)/2], p99(idle), p99(written), slices.Max(written), slices.Max(mirrors))
	if peak > siegeMiB || p99(asked) > 5*p99(idle) {
		b.Errorf("the targets are %d MiB, and 5 times the idle p99", siegeMiB)
	}
}

// timed makes one call at a time, and returns how long each took, sorted.
func timed(b *testing.B, length, pause time.Duration, call func(i int) error) (times []time.Duration) {
	for end := time.Now().Add(length); time.Now().Before(end); time.Sleep(pause) {
		began := time.Now()
		err := call(len(times))
		times = append(times, time.Since(began))
		if err != nil {
			b.Errorf("another caller failed, or found the mirror stale: %v", err)
			break
		}
	}
	slices.Sort(times)
	return times
}

// besiege keeps sixteen calls going. It waits only a moment when it is told to.
func besiege(b *testing.B, conn *grpc.ClientConn) {
	of := func(kind string, replicas int, spec string) *berthv1.Workload {
		w := workload(controller(kind, fmt.Sprint("replicas: ", replicas), spec))
		w.Manifests[0].Namespace = "shop"
		return w
	}
	const (
		vast   = `containers: [{name: app, image: app, resources: {requests: {cpu: 1000}}}]`
		tiny   = `containers: [{name: app, image: app, resources: {requests: {cpu: 1m}}}]`
		spread = `, topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}]`
		apart  = `, affinity: {podAntiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, podAffinityTerm:
			{topologyKey: kubernetes.io/hostname, namespaceSelector: {}, labelSelector: {matchExpressions: [{key: app, operator: Exists}]}}}]}}`
		schedule = berthv1.PlacementService_Schedule_FullMethodName
	)
	briefly := &berthv1.Reserve{Ttl: durationpb.New(10 * time.Second)}
	worst := []struct {
		name, method string
		request      proto.Message
	}{
		{"150,000 that fit nowhere", schedule, &berthv1.ScheduleRequest{Workload: of("Deployment", 150_000, vast)}},
		{"150,000 that fit", schedule, &berthv1.ScheduleRequest{Workload: of("Deployment", 150_000, tiny)}},
		{"a StatefulSet of 40,000", schedule, &berthv1.ScheduleRequest{Workload: of("StatefulSet", 40_000, tiny+spread)}},
		{"1,000 holds", schedule, &berthv1.ScheduleRequest{Workload: of("Deployment", 1000, tiny), Reserve: briefly}},
		{"1,000 holds apart from all", schedule, &berthv1.ScheduleRequest{Workload: of("Deployment", 1000, tiny+apart), Reserve: briefly}},
		{"a request of 60 MiB", schedule, &berthv1.ScheduleRequest{Workload: of("Deployment", 1, tiny), CandidateNodes: slices.Repeat([]string{strings.Repeat("n", 250)}, 240_000)}},
		{"capacity", berthv1.WhatIfService_Capacity_FullMethodName, &berthv1.CapacityRequest{Workload: of("StatefulSet", 1, tiny+spread)}},
		{"explanation", berthv1.PlacementService_Explain_FullMethodName, &berthv1.ExplainRequest{Workload: of("Deployment", 150_000, app), AllNodes: true}},
	}
	ctx, cancel := context.WithTimeout(as(b, "pipeline"), *siegeTime)
	defer cancel()
	var (
		callers sync.WaitGroup
		mu      sync.Mutex
		ends    = map[string]int{}
	)
	for caller := range 16 {
		callers.Go(func() {
			for i := caller; ctx.Err() == nil; i++ {
				w := worst[i%len(worst)]
				call, giveUp := context.WithTimeout(ctx, time.Minute)
				code := status.Code(conn.Invoke(call, w.method, w.request, new(emptypb.Empty), grpc.MaxCallRecvMsgSize(1<<30)))
				giveUp()
				mu.Lock()
				ends[fmt.Sprint(w.name, ": ", code)]++
				mu.Unlock()
				if code != codes.OK {
					time.Sleep(time.Second)
				}
			}
		})
	}
	callers.Wait()
	b.Log(ends)
}

func startBesieged(b *testing.B, cluster *apiServer) (*service, *os.Process) {
	dir := b.TempDir()
	tokens, own := filepath.Join(dir, "tokens.csv"), filepath.Join(dir, "inventory.json")
	must(b, os.WriteFile(tokens, []byte(tokenFile), 0o600))
	if *siegeInventory == "" {
		must(b, os.WriteFile(own, []byte(largeCluster()), 0o600))
	}
	cmd := exec.Command(*program, "serve", "--data-dir", dir, "--grpc-addr", "127.0.0.1:0", "--http-addr", "127.0.0.1:0", "--memory-budget", fmt.Sprint(siegeMiB, "Mi"),
		"--auth-tokens", tokens, "--auth-policy", "../examples/access/policy.yaml", "--kubeconfig", cluster.cluster.Kubeconfig, "--load", cmp.Or(*siegeInventory, own))
	log, err := cmd.StderrPipe()
	must(b, err)
	must(b, cmd.Start())
	b.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	var said []string
	for lines := bufio.NewScanner(log); lines.Scan(); said = append(said, lines.Text()) {
		if match := regexp.MustCompile(`msg=serving grpc=(\S+)`).FindStringSubmatch(lines.Text()); match != nil {
			go io.Copy(os.Stderr, log) //nolint:errcheck // it ends with the process
			return &service{grpcAddress: match[1]}, cmd.Process
		}
	}
	b.Fatalf("the server ended without serving:\n%s", strings.Join(said, "\n"))
	return nil, nil
}

// largeCluster has 20 pods on each node, of which 5 have labels of their own, as a StatefulSet's do.
func largeCluster() string {
	var out strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&out, `{"apiVersion": "v1", "kind": "Node", "status": {"allocatable": {"cpu": "16", "memory": "64Gi", "pods": "110"}}, "metadata": {"name": "n%d",
			"labels": {"kubernetes.io/hostname": "n%[1]d", "topology.kubernetes.io/zone": "z%d", %s}}}`, i, i%3, repeated(30, `"feature-#": "on"`))
		for j := range 20 {
			app, own := (i*20+j)%10_007, ""
			if j < 5 {
				own = fmt.Sprint(i, "-", j)
			}
			fmt.Fprintf(&out, `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p%d-%d", "namespace": "team-%d", "labels": {"app": "a%d", "own": %q}},
				"spec": {"nodeName": "n%[1]d", "containers": [{"name": "c", "image": "i", "resources": {"requests": {"cpu": "500m"}}}]}}`, i, j, app%400, app, own)
		}
	}
	return out.String()
}

func residentMiB(process *os.Process) (anonymous, files int, err error) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.Pid))
	if err == nil {
		_, rest, _ := strings.Cut(string(text), "RssAnon:")
		_, err = fmt.Sscanf(rest, "%d kB\nRssFile: %d", &anonymous, &files)
	}
	return anonymous >> 10, files >> 10, err
}
