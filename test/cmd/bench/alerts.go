package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berthproject/berth/engine/manifest"
	"github.com/berthproject/berth/internal/loopback"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/test/internal/scenario"
)

const (
	withStanding = "--standing-cpu=100m"
	reviews      = 1000
	// spendSavings is long enough for a server that has just started to be down to its share.
	spendSavings = 3 * time.Second
)

func (b *bench) alerts(ctx context.Context) error {
	b.heading("The webhook and standing answers, on the realistic cluster")
	cluster, err := b.scenario(scenario.Realistic, b.nodes)
	if err != nil {
		return err
	}
	s, err := b.serveWith(ctx, cluster.Inventory)
	if err != nil {
		return err
	}
	defer s.close()
	if err := b.standingCost(ctx, s, cluster.Workload); err != nil {
		return err
	}
	return b.webhook(ctx, s, cluster.Inventory)
}

// standingCost restarts the server without standing answers and with them in turn, and leaves it
// with them. They are at work throughout, as their first round takes minutes.
func (b *bench) standingCost(ctx context.Context, s *server, pods []*corev1.Pod) error {
	var (
		many, one [2]series
		alone     []float64 // thousandths of a processor, with no caller
	)
	ask := func(ctx context.Context, i int) error {
		workload := &berthv1.Workload{Manifests: []*berthv1.Manifest{encoded(pods[i%len(pods)])}}
		_, err := berthv1.NewPlacementServiceClient(s.conn).Schedule(ctx, &berthv1.ScheduleRequest{Workload: workload})
		return err
	}
	// Both sides idle as long, and each goes first in half of the rounds.
	for _, side := range slices.Repeat([]int{1, 0, 0, 1}, 4) {
		s.kill()
		s.flags = [][]string{nil, {withStanding}}[side]
		if err := s.start(ctx); err != nil {
			return err
		}
		time.Sleep(spendSavings)
		_, spent, err := s.timing(func() error { time.Sleep(2 * time.Second); return nil })
		if side == 1 {
			alone = append(alone, spent/2)
		}
		for range 2 {
			err = errors.Join(err, many[side].add(load(ctx, askers, ask)), one[side].add(load(ctx, 1, ask)))
		}
		if err != nil {
			return err
		}
	}
	cost := func(name string, without, with *series) {
		b.atMost(name, 100*(1-with.rate()/without.rate()), 10, "%", fmt.Sprintf("%v; without, %v", with, without))
	}
	cost("their cost to 32 callers", &many[0], &many[1])
	cost("  to one caller", &one[0], &one[1])
	b.note("  in processors", short(quantile(alone, 0.5))+"m", withStanding)
	return nil
}

// timing returns the milliseconds that something takes by the clock, and of the server's processors.
func (s *server) timing(do func() error) (clock, processors float64, _ error) {
	before, errBefore := s.processorSeconds()
	began := time.Now()
	err := do()
	clock = 1e3 * time.Since(began).Seconds()
	after, errAfter := s.processorSeconds()
	return clock, 1e3 * (after - before), errors.Join(errBefore, err, errAfter)
}

// webhook sends reviews one at a time. Of ten, seven are of a new image, two of more replicas,
// and one of a request that no node can meet.
func (b *bench) webhook(ctx context.Context, s *server, inventory []manifest.Object) error {
	addresses, err := loopback.Addresses(1)
	if err != nil {
		return err
	}
	process := exec.CommandContext(ctx, filepath.Join(b.bin, "berth-webhook"), "--server", s.address, "--listen", addresses[0], "--timeout", "1m")
	if err := process.Start(); err != nil {
		return err
	}
	defer func() { _, _ = process.Process.Kill(), process.Wait() }() // which reports the kill
	time.Sleep(time.Second)

	var workloads []manifest.Object
	for _, object := range inventory {
		if manifest.Replicas(object) != nil && metav1.GetControllerOf(object) == nil {
			workloads = append(workloads, object)
		}
	}
	var all, stalling, spent []float64
	for i, random := 0, rand.New(rand.NewPCG(1, 1)); i < reviews; i++ {
		old := workloads[random.IntN(len(workloads))]
		old.GetObjectKind().SetGroupVersionKind(manifest.KindOf(old).Resource().GroupVersion().WithKind(string(manifest.KindOf(old))))
		next := old.DeepCopyObject().(manifest.Object)
		switch template, _ := manifest.Template(next); i % 10 {
		case 0:
			template.Spec.Containers[0].Resources.Requests[corev1.ResourceCPU] = resource.MustParse("64")
		case 1, 2:
			*manifest.Replicas(next) += 2
		default:
			template.Spec.Containers[0].Image += "-next"
		}
		var warned bool
		clock, processors, err := s.timing(func() (err error) {
			warned, err = review(ctx, "http://"+addresses[0]+"/validate", old, next)
			return err
		})
		all, spent = append(all, clock), append(spent, processors)
		switch {
		case err != nil:
			return err
		case i%10 == 0 && !warned:
			return fmt.Errorf("there is no warning for %s", manifest.KeyOf(old))
		case i%10 == 0:
			stalling = append(stalling, clock)
		}
	}
	b.atMost("the webhook's p99", quantile(all, 0.99), 100, " ms", fmt.Sprintf("median %s ms; of those that stall, %s ms", short(quantile(all, 0.5)), short(quantile(stalling, 0.5))))
	b.note("  in the server's processor time", short(quantile(spent, 0.99))+" ms", "median "+short(quantile(spent, 0.5))+" ms")
	return nil
}

func review(ctx context.Context, url string, old, next manifest.Object) (warned bool, err error) {
	body, err := json.Marshal(admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: "AdmissionReview"},
		Request: &admissionv1.AdmissionRequest{
			Operation: admissionv1.Update, Namespace: old.GetNamespace(), Object: runtime.RawExtension{Object: next}, OldObject: runtime.RawExtension{Object: old},
		},
	})
	if err != nil {
		return false, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return false, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return false, err
	}
	defer response.Body.Close()
	var answer admissionv1.AdmissionReview
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil {
		return false, err
	}
	return len(answer.Response.Warnings) > 0, nil
}
