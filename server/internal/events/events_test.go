package events

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
	"github.com/berthproject/berth/server/internal/inventory"
	"github.com/berthproject/berth/server/internal/question"
	"github.com/berthproject/berth/server/internal/standing"
)

// cluster has one node of one CPU, answers that are always fresh, and a publisher.
type cluster struct {
	t *testing.T

	mu       sync.Mutex
	snapshot *engine.Snapshot
	survey   *engine.Survey
	refusal  error
	sent     []string
}

func newCluster(t *testing.T) *cluster {
	c := &cluster{t: t, snapshot: new(engine.Snapshot)}
	c.change(node("n1"), manifest.Mirror(&corev1.ReplicationController{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web"},
		Spec: corev1.ReplicationControllerSpec{Template: &corev1.PodTemplateSpec{}}}))
	go (&Publisher{Answers: c, Send: c.send, Logger: slog.New(slog.DiscardHandler)}).Publish(t.Context())
	return c
}

func node(name string, taints ...corev1.Taint) manifest.Record {
	return manifest.Mirror(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.NodeSpec{Taints: taints},
		Status: corev1.NodeStatus{Allocatable: corev1.ResourceList{"cpu": resource.MustParse("1"), "pods": resource.MustParse("9")}}})
}

// pod belongs to web if its name begins so.
func pod(name, cpu string) manifest.Record {
	p := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name}, Status: corev1.PodStatus{QOSClass: corev1.PodQOSBurstable},
		Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "c", Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{"cpu": resource.MustParse(cpu)}}}}}}
	if strings.HasPrefix(name, "web") {
		p.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "ReplicationController", Name: "web", Controller: new(true)}}
	}
	return manifest.Mirror(p)
}

func pods(prefix string, from, to int) (records []manifest.Record) {
	for i := from; i < to; i++ {
		records = append(records, pod(fmt.Sprint(prefix, i), "2"))
	}
	return records
}

func (c *cluster) change(records ...manifest.Record) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var err error
	if c.snapshot, _, err = c.snapshot.Apply(records); err == nil {
		c.survey, err = c.snapshot.Survey(c.t.Context(), engine.PendingTopic, engine.Question{})
	}
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *cluster) Answers() []*standing.Answer {
	c.mu.Lock()
	defer c.mu.Unlock()
	return []*standing.Answer{{Topic: engine.PendingTopic, Survey: c.survey, Time: time.Now()}}
}

func (c *cluster) Ask(ctx context.Context, work func(context.Context, *question.Question) error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return work(ctx, &question.Question{State: inventory.State{Snapshot: c.snapshot}})
}

// send is called within Ask.
func (c *cluster) send(_ context.Context, about manifest.Object, _, _ string) error {
	c.sent = append(c.sent, about.GetName())
	return c.refusal
}

// told returns who has been within some time.
func (c *cluster) told(within time.Duration) (names []string) {
	time.Sleep(within)
	synctest.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	names, c.sent = c.sent, nil
	slices.Sort(names)
	return names
}

func (c *cluster) expect(what string, within time.Duration, want ...string) {
	c.t.Helper()
	if diff := cmp.Diff(want, c.told(within), cmpopts.EquateEmpty()); diff != "" {
		c.t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestAWorkloadIsToldOnceForEachCause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t)
		c.change(pod("fits", "1"), pod("brief", "2"))
		c.expect("at first", time.Second)
		c.change(append(pods("web-", 500, 900), manifest.Record{Key: pod("brief", "2").Key})...)
		c.expect("of those that stay", 5*time.Second, "web", "web-500", "web-501", "web-502")
		c.change(append(pods("web-", 400, 500), node("n2"))...)
		c.expect("with more pods, and another node", time.Minute, "web-400")
		c.change(pods("web-", 300, 400)...)
		c.expect("with still more", time.Minute)
		c.change(manifest.Record{Key: pod("web-500", "2").Key})
		c.expect("once one has gone", time.Minute, "web-300")
		again, err := pod("web-300", "2").Decode()
		if err != nil {
			t.Fatal(err)
		}
		again.SetUID("another")
		c.change(manifest.Mirror(again))
		c.expect("once one is made again", time.Minute, "web-300")
		c.expect("before they expire", renewal, "web", "web-300", "web-400", "web-501", "web-502")

		taint := corev1.Taint{Key: "repairs", Effect: corev1.TaintEffectNoSchedule}
		c.change(node("n1", taint), node("n2", taint))
		c.expect("with another cause", 5*time.Second, "fits", "web", "web-300", "web-301", "web-302")
	})
}

func TestEventsAreRateLimitedAndTriedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t)
		c.change(pods("bare-", 0, 100)...)
		soon := c.told(10 * time.Second)
		if all := slices.Concat(soon, c.told(time.Minute)); len(soon) < burst || len(soon) > burst+10*perSecond || len(all) != 100 {
			t.Errorf("%d were told within 10 seconds, and %d in all", len(soon), len(all))
		}
		c.refusal = errors.New("forbidden")
		c.change(pod("late", "2"))
		c.expect("a refusal", retry, "late")
		c.expect("and later", retry, "late")
	})
}

func TestAMessageKeepsItsFixWithinTheLimit(t *testing.T) {
	long := strings.Repeat("é\x1b", 2000)
	got := message(&engine.Concern{Pods: 7}, &engine.Explanation{Account: engine.Account{Summary: long}, Fixes: []engine.Fix{{Edits: []engine.Edit{{Description: "shrink " + long}}}}})
	if len(got) > 1024 || !utf8.ValidString(got) || strings.Contains(got, "\x1b") || !strings.Contains(got, "same cause. Fix: shrink") {
		t.Errorf("the message is %q", got)
	}
}
