// Provisioner is a small autoscaler on Berth's Go client. Whenever pods are pending it
// asks which nodes they need, adds those, and reserves the new room for those pods.
//
//	go run ./examples/provisioner --server 127.0.0.1:7400 examples/provisioner/large.yaml
//
// Each file is a Node that it may add copies of. They are added to Berth alone, as
// planned nodes: addNodes is where a real provisioner would also call its cloud.
package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/berthproject/berth/clients/berth"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

const (
	bootTime = 10 * time.Minute // how long room is kept for a pod
	maxHolds = 1000             // the server's limit for one reservation
)

func main() {
	address := flag.String("server", berth.DefaultAddress, "Berth's gRPC `HOST:PORT`")
	flag.Parse()
	if flag.NArg() == 0 {
		log.Fatal("give a file for each kind of node that may be added")
	}
	templates, err := readTemplates(flag.Args())
	if err != nil {
		log.Fatal(err)
	}
	client, err := berth.Dial(*address)
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	provisioner{client, templates}.run(ctx)
}

func readTemplates(paths []string) (map[string]corev1.Node, error) {
	templates := map[string]corev1.Node{}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		var node corev1.Node
		if err := yaml.UnmarshalStrict(data, &node); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		templates[node.Name] = node
	}
	return templates, nil
}

type provisioner struct {
	*berth.Client
	templates map[string]corev1.Node // by name
}

// run keeps nothing between rounds. Nodes that it has added count in the next plan,
// so after a failure or a restart it simply asks again.
func (p provisioner) run(ctx context.Context) {
	for ctx.Err() == nil {
		if err := p.round(ctx); err != nil && ctx.Err() == nil {
			log.Print(err)
			time.Sleep(time.Second)
		}
	}
}

func (p provisioner) round(ctx context.Context) error {
	request := &berthv1.ProvisionRequest{} // with no workload, it is for the pending pods
	for _, template := range p.templates {
		request.Templates = append(request.Templates, encode(template))
	}
	plan, err := p.WhatIf().Provision(ctx, request)
	switch {
	case err != nil:
		return fmt.Errorf("plan: %w", err)
	case plan.GetReport().GetMirror().GetStale(), plan.GetReport().GetReplica().GetStale():
		return fmt.Errorf("revision %d may be out of date, so nothing is added", plan.GetRevision())
	case len(plan.GetAdd()) == 0:
		return p.awaitPending(ctx, plan.GetRevision())
	}
	if err := p.addNodes(ctx, plan.GetAdd()); err != nil {
		return fmt.Errorf("add nodes: %w", err)
	}
	return p.reserve(ctx, plan.GetDecisions())
}

// awaitPending returns when a later revision has a pod without a node, or loses a
// node that a pending pod may have counted on.
func (p provisioner) awaitPending(ctx context.Context, after uint64) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	watch, err := p.Inventory().Watch(ctx, &berthv1.WatchRequest{AfterRevision: after})
	for err == nil {
		var revision *berthv1.WatchResponse
		if revision, err = watch.Recv(); slices.ContainsFunc(revision.GetEvents(), mayNeedNodes) {
			return nil
		}
	}
	return fmt.Errorf("watch: %w", err)
}

func mayNeedNodes(event *berthv1.Event) bool {
	kind := event.GetObject().GetRef().GetKind()
	if event.GetType() == berthv1.EventType_EVENT_TYPE_DELETE {
		return kind == "Node"
	}
	var pod corev1.Pod
	return kind == "Pod" && json.Unmarshal([]byte(event.GetObject().GetJson()), &pod) == nil && pod.Spec.NodeName == ""
}

// addNodes gives each the name that its machine would join under. The real node
// then takes the planned one's place, and keeps its holds.
func (p provisioner) addNodes(ctx context.Context, additions []*berthv1.Addition) error {
	request := &berthv1.ApplyRequest{Actor: "provisioner"}
	for _, addition := range additions {
		log.Printf("adding %d like %s", addition.GetCount(), addition.GetTemplate())
		template := p.templates[addition.GetTemplate()]
		for range addition.GetCount() {
			node := template.DeepCopy()
			node.Name += "-" + strings.ToLower(rand.Text()[:8])
			metav1.SetMetaDataLabel(&node.ObjectMeta, corev1.LabelHostname, node.Name)
			request.Changes = append(request.Changes, &berthv1.Change{Change: &berthv1.Change_Put{Put: encode(*node)}})
		}
	}
	_, err := p.Inventory().Apply(ctx, request)
	return err
}

// reserve keeps Berth's other callers off the room that the pods wait for.
func (p provisioner) reserve(ctx context.Context, decisions []*berthv1.Decision) error {
	var pods []*berthv1.ObjectRef
	for _, decision := range decisions {
		if decision.GetOutcome() == berthv1.Outcome_OUTCOME_PLACED {
			namespace, name, _ := strings.Cut(decision.GetPod(), "/")
			pods = append(pods, &berthv1.ObjectRef{Kind: "Pod", Namespace: namespace, Name: name})
		}
	}
	for some := range slices.Chunk(pods, maxHolds) {
		answer, err := p.Placement().Schedule(ctx, &berthv1.ScheduleRequest{
			Workload: &berthv1.Workload{Objects: some}, Reserve: &berthv1.Reserve{Ttl: durationpb.New(bootTime)},
		})
		if err != nil {
			return fmt.Errorf("reserve: %w", err)
		}
		for _, decision := range answer.GetDecisions() {
			log.Printf("%s: %s%s", decision.GetPod(), decision.GetNode(), decision.GetMessage())
		}
	}
	return nil
}

func encode(node corev1.Node) *berthv1.Manifest {
	data, _ := node.Marshal() // Kubernetes' own types always do
	return &berthv1.Manifest{Content: &berthv1.Manifest_Protobuf{Protobuf: &berthv1.EncodedObject{Kind: "Node", Data: data}}}
}
