package server_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/encoding/protowire"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// The tests whose names begin TestLimit are those of `make limits`.

const twoBillion = 2_000_000_000

// repeated joins n items, each with its number in place of any #.
func repeated(n int, item string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = strings.ReplaceAll(item, "#", fmt.Sprint(i))
	}
	return strings.Join(items, ", ")
}

const app = `containers: [{name: app, image: app, resources: {requests: {cpu: 1}}}]`

func podWith(spec string) string {
	return `{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {` + spec + `}}`
}

func controller(kind, spec, podSpec string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {name: web}, spec: {%s, selector: {matchLabels: {app: web}},
		template: {metadata: {labels: {app: web}}, spec: {%s}}}}`, kind, spec, podSpec)
}

func nodeTerms(n int) string {
	return `affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [` +
		repeated(n, `{matchExpressions: [{key: k#, operator: Exists}]}`) + `]}}}`
}

// longSpecs have n of each thing that is limited to 1,000.
func longSpecs(n int) map[string]string {
	return map[string]string{
		"containers":               `containers: [` + repeated(n, `{name: c#, image: i, resources: {requests: {cpu: 1}}}`) + `]`,
		"ports":                    `containers: [{name: c, image: i, ports: [` + repeated(n, `{containerPort: 1#, hostPort: 1#}`) + `]}]`,
		"resources in a container": `containers: [{name: c, image: i, resources: {limits: {` + repeated(n, `example.com/r#: 1`) + `}}}]`,
		"volumes":                  app + `, volumes: [` + repeated(n, `{name: v#, persistentVolumeClaim: {claimName: v#}}`) + `]`,
		"tolerations":              app + `, tolerations: [` + repeated(n, `{key: k#, operator: Exists}`) + `]`,
		"scheduling gates":         app + `, schedulingGates: [` + repeated(n, `{name: g#}`) + `]`,
		"selector terms":           app + `, ` + nodeTerms(n),
		"selector terms/labels":    app + `, nodeSelector: {` + repeated(n, `k#: v`) + `}`,
		"selector terms/spread":    app + `, topologySpreadConstraints: [` + repeated(n, `{topologyKey: k#, maxSkew: 1, whenUnsatisfiable: DoNotSchedule}`) + `]`,
		"selector terms/pods": app + `, affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [` +
			repeated(n, `{topologyKey: name, labelSelector: {matchLabels: {k#: v}}}`) + `]}}`,
	}
}

func TestLimitsOfAManifest(t *testing.T) {
	s := start(t, "")
	c := overGRPC(t, s)
	c.apply(put(node("a", 4)))
	cpu := func(quantity string) string {
		return podWith(`containers: [{name: c, image: i, resources: {requests: {cpu: ` + quantity + `}}}]`)
	}
	laughs := "a0: &a0 lol\n"
	for i := range 30 {
		laughs += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, repeated(9, fmt.Sprint("*a", i)))
	}
	const quantityLimit = "40 digits, and 2 in its exponent"
	cases := map[string]struct{ text, mention string }{
		"object":          {pod("p", 1, `"hostname": "`+strings.Repeat("x", 8<<20)+`"`), "limit of 8 MiB"},
		"values":          {pod("p", 1, `"initContainers": [`+strings.Repeat("{},", 2_000_000)+`{}]`), "values in the Pod, and the limit is 250000"},
		"YAML nesting":    {"a: " + strings.Repeat("[", 10_001) + strings.Repeat("]", 10_001), "10000 levels"},
		"JSON nesting":    {`{"a": ` + strings.Repeat("[", 10_001) + strings.Repeat("]", 10_001) + "}", "10000 levels"},
		"Lists in Lists":  {strings.Repeat(`{"kind": "List", "items": [`, 12) + strings.Repeat("]}", 12), "10 levels"},
		"nested aliases":  {laughs, "aliases add is over the limit of 16 MiB"},
		"a long alias":    {"a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + repeated(18, "*a") + "]", "limit of 16 MiB"},
		"a tight anchor":  {`{a: 1, "b":&a ` + strings.Repeat("x", 1<<20) + ", c: [" + repeated(18, "*a") + "]}", "limit of 16 MiB"},
		"many aliased":    {strings.Repeat("---\nkind: ConfigMap\na: &a "+strings.Repeat("x", 1<<16)+"\nb: ["+repeated(64, "*a")+"]\n", 5), "limit of 16 MiB"},
		"YAML values":     {"a: [" + strings.Repeat("a,", 3_000_000) + "]", "3000000 lines and values"},
		"share of alias":  {"a: &a [" + repeated(1000, "x") + "]\nb: [" + repeated(1000, "*a") + "]", "YAML aliases is over the limit"},
		"exponent":        {cpu(`"1e100"`), "spec.containers[0].resources.requests.cpu: a quantity is over the limit"},
		"bare exponent":   {cpu("1e100"), quantityLimit},
		"huge exponent":   {cpu("1e1000000000"), quantityLimit},
		"tiny exponent":   {cpu(`"1e-1000000000"`), quantityLimit},
		"exponent, JSON":  {pod("p", 1, `"overhead": {"cpu": 1e1000000000}`), quantityLimit},
		"digits":          {cpu(`"` + strings.Repeat("9", 41) + `"`), quantityLimit},
		"digits, million": {cpu(`"` + strings.Repeat("9", 1e6) + `"`), quantityLimit},
		"taints":          {`{apiVersion: v1, kind: Node, metadata: {name: b}, spec: {taints: [` + repeated(1001, `{key: k#, effect: NoSchedule}`) + `]}}`, "1001 taints"},
	}
	for name, spec := range longSpecs(1001) {
		things, _, _ := strings.Cut(name, "/")
		cases[name] = struct{ text, mention string }{podWith(spec), "1001 " + things + ", and the limit is 1000"}
	}
	cases["a creation time lifts nothing"] = struct{ text, mention string }{
		strings.Replace(podWith(longSpecs(1001)["tolerations"]), "{name: p}", `{name: p, creationTimestamp: "2025-01-01T00:00:00Z"}`, 1), "1001 tolerations",
	}
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			_, err := c.Apply(t.Context(), &berthv1.ApplyRequest{Changes: changes(put(test.text))})
			refused(t, err, codes.ResourceExhausted, test.mention)
			_, err = c.Schedule(t.Context(), &berthv1.ScheduleRequest{Workload: workload(test.text)})
			refused(t, err, codes.ResourceExhausted, test.mention)
		})
	}
	t.Run("aliases in several manifests", func(t *testing.T) {
		each := put("kind: ConfigMap\na: &a " + strings.Repeat("x", 1<<16) + "\nb: [" + repeated(64, "*a") + "]")
		must(t, c.send(&berthv1.ApplyRequest{Changes: slices.Repeat(changes(each), 4)}))
		refused(t, c.send(&berthv1.ApplyRequest{Changes: slices.Repeat(changes(each), 5)}), codes.ResourceExhausted, "limit of 16 MiB")
	})
	t.Run("objects", func(t *testing.T) {
		for _, file := range []string{strings.Repeat("---\n", 2_000_001), "[" + strings.Repeat("{},", 2_000_001) + "{}]"} {
			refused(t, c.send(&berthv1.ApplyRequest{Changes: changes(put(file))}), codes.ResourceExhausted, "limit of 2000000")
		}
	})
	t.Run("scheduler configuration", func(t *testing.T) {
		for _, name := range []string{"object", "YAML nesting", "nested aliases", "a long alias", "share of alias"} {
			_, err := c.Schedule(t.Context(), &berthv1.ScheduleRequest{Workload: workload(pod("p", 1)), SchedulerConfig: text(cases[name].text)})
			refused(t, err, codes.ResourceExhausted, cases[name].mention)
		}
	})
	t.Run("protobuf", func(t *testing.T) {
		schedule := func(data []byte) error {
			m := &berthv1.Manifest{Content: &berthv1.Manifest_Protobuf{Protobuf: &berthv1.EncodedObject{Kind: "Pod", Data: data}}}
			return c.send(&berthv1.ScheduleRequest{Workload: &berthv1.Workload{Manifests: []*berthv1.Manifest{m}}})
		}
		spec, emptyContainer := tagOf[corev1.Pod]("Spec"), protowire.AppendBytes(tagOf[corev1.PodSpec]("Containers"), nil)
		refused(t, schedule(protowire.AppendBytes(spec, slices.Repeat(emptyContainer, 4_000_000))), codes.ResourceExhausted, "4000001 values")
		bulky, err := (&corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: "p"},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "c", Image: "i", Args: slices.Repeat([]string{strings.Repeat("2 jobs, *all* run\n", 5000)}, 16)}}},
		}).Marshal()
		must(t, err)
		must(t, schedule(bulky))
		data, err := (&corev1.Pod{Spec: corev1.PodSpec{Overhead: corev1.ResourceList{"cpu": resource.MustParse("1234567890123")}}}).Marshal()
		must(t, err)
		data = []byte(strings.Replace(string(data), "1234567890123", "1e-1000000000", 1))
		refused(t, schedule(data), codes.ResourceExhausted, quantityLimit)
	})
	t.Run("YAML document", func(t *testing.T) {
		stream := c.Import(t.Context())
		must(t, stream.send(&berthv1.ImportRequest{Manifest: &berthv1.Manifest{Content: &berthv1.Manifest_File{File: []byte("a:\n")}}}))
		for range 64 {
			must(t, stream.send(&berthv1.ImportRequest{More: []byte("- " + strings.Repeat("x", 1<<20-3) + "\n")}))
		}
		_, err := stream.finish()
		refused(t, err, codes.ResourceExhausted, "limit of 64 MiB")
	})
	t.Run("message", func(t *testing.T) {
		request := &berthv1.ApplyRequest{Changes: changes(put(strings.Repeat("x", 64<<20)))}
		for _, dial := range transports {
			refused(t, dial(t, s).send(request), codes.ResourceExhausted, fmt.Sprint(64<<20))
		}
	})
	t.Run("actor", func(t *testing.T) {
		_, err := c.Apply(t.Context(), &berthv1.ApplyRequest{Actor: strings.Repeat("x", 1025)})
		refused(t, err, codes.ResourceExhausted, "limit is 1024")
	})
	c.holds("1: Node/a")
}

func TestLimitsLeaveRoom(t *testing.T) {
	c := overGRPC(t, start(t, ""))
	c.apply(put(node("a", 4), node("b", 4)))
	explain := func(t *testing.T, text string) {
		_, err := c.Explain(t.Context(), &berthv1.ExplainRequest{Workload: workload(text)})
		must(t, err)
	}
	for name, spec := range longSpecs(1000) {
		t.Run(name, func(t *testing.T) { explain(t, podWith(spec)) })
	}

	t.Run("text that is no quantity", func(t *testing.T) {
		labels := `nodeSelector: {commit: "12e4567", id: "` + strings.Repeat("1", 63) + `"}, `
		explain(t, podWith(labels+`containers: [{name: c, image: i, resources: {requests: {cpu: "1e-99", memory: "1e99"}}}]`))
		_, err := c.Apply(t.Context(), &berthv1.ApplyRequest{Changes: changes(put(podWith(labels + `overhead: {memory: 1GB}`)))})
		refused(t, err, codes.InvalidArgument, `"1GB" is not a quantity`)
	})
	t.Run("candidates", func(t *testing.T) {
		names := append(strings.Split(repeated(100_000, "ghost-#"), ", "), "b")
		equal(t, "node", outcomes(c.schedule(&berthv1.ScheduleRequest{Workload: workload(pod("q", 1)), CandidateNodes: names})), "b")
	})
}

func TestLimitsOfAQuestion(t *testing.T) {
	s := start(t, "")
	c, whatIfs, ctx := overGRPC(t, s), berthv1.NewWhatIfServiceClient(dialGRPC(t, s)), t.Context()
	c.apply(put(node("a", 4), pod("p", 1, `"nodeName": "a"`), controller("Deployment", "replicas: 1", app), controller("StatefulSet", "replicas: 1", app)))
	onA := &berthv1.NodeSelection{Names: []string{"a"}}
	whatIf := func(list ...*berthv1.Change) error {
		return errorOf(whatIfs.WhatIf(ctx, &berthv1.WhatIfRequest{Changes: list}))
	}
	schedule := func(w *berthv1.Workload) error {
		return errorOf(c.Schedule(ctx, &berthv1.ScheduleRequest{Workload: w}))
	}
	like := func(count int32) *berthv1.Change {
		return &berthv1.Change{Change: &berthv1.Change_AddNodes{AddNodes: &berthv1.NewNodes{Template: &berthv1.NewNodes_Like{Like: "a"}, Count: count}}}
	}
	resize := func(edits ...string) *berthv1.Change {
		return &berthv1.Change{Change: &berthv1.Change_ResizeNodes{ResizeNodes: &berthv1.NodeEdits{Nodes: onA, Edits: edits}}}
	}
	rank := func(offers int, count int32) error {
		return errorOf(whatIfs.RankOffers(ctx, &berthv1.RankOffersRequest{
			Workload: workload(pod("q", 1)), Offers: slices.Repeat([]*berthv1.Offer{{Template: text(node("t", 1)), Count: count}}, offers),
		}))
	}
	check := func(mention string, errs ...error) {
		t.Helper()
		for _, err := range errs {
			refused(t, err, codes.ResourceExhausted, mention)
		}
	}

	for _, n := range []int32{150_001, twoBillion} {
		replicas, overridden := fmt.Sprint("replicas: ", n), workload(pod("q", 1))
		overridden.Replicas = &n
		job := fmt.Sprintf(`{parallelism: %d, completions: %[1]d, completionMode: Indexed, template: {spec: {%s}}}`, n, app)
		check("150,000 pods",
			schedule(workload(controller("Deployment", replicas, app))),
			schedule(workload(controller("StatefulSet", replicas, app))),
			schedule(workload(`{apiVersion: batch/v1, kind: Job, metadata: {name: j}, spec: `+job+`}`)),
			schedule(workload(`{apiVersion: batch/v1, kind: CronJob, metadata: {name: j}, spec: {jobTemplate: {spec: `+job+`}}}`)),
			schedule(overridden),
			whatIf(&berthv1.Change{Change: &berthv1.Change_Scale{Scale: &berthv1.Scale{Workload: ref("deployment", "web"), Replicas: n}}}),
			whatIf(&berthv1.Change{Change: &berthv1.Change_Apply{Apply: text(controller("StatefulSet", replicas, app+", hostname: new"))}}),
		)
	}
	check("limit of 128 MiB", schedule(workload(controller("StatefulSet", "replicas: 128", app+", hostname: "+strings.Repeat("x", 1<<20)))))
	check("1,000 pods", errorOf(c.Schedule(ctx, &berthv1.ScheduleRequest{Workload: workload(controller("Deployment", "replicas: 1001", app)), Reserve: &berthv1.Reserve{}})))
	check("new nodes, and the limit is 10000", whatIf(like(10_001)), whatIf(like(twoBillion)), whatIf(like(10_000), like(1)), rank(1, 10_001), rank(1, twoBillion))
	check("10001 changes, and the limit is 10000", whatIf(slices.Repeat(changes(&berthv1.Change{Change: &berthv1.Change_CordonNodes{CordonNodes: onA}}), 10_001)...))
	check("1001 edits to nodes, and the limit is 1000", whatIf(resize(slices.Repeat([]string{"cpu=1"}, 1001)...)))
	check("5001 offers, and the limit is 5000", rank(5001, 1))
	check("5001 node templates, and the limit is 5000", errorOf(whatIfs.Provision(ctx, &berthv1.ProvisionRequest{
		Workload: workload(pod("q", 1)), Templates: []*berthv1.Manifest{text("[" + repeated(5001, node("t#", 1)) + "]")},
	})))
	check("in its exponent", whatIf(resize("cpu=1e-1000000000")), errorOf(whatIfs.WhatIf(ctx, &berthv1.WhatIfRequest{
		MemoryPressure: &berthv1.MemoryPressure{Node: "a", Usage: map[string]string{"default/p": "1e-1000000000"}},
	})))
	pages := podWith(`containers: [{name: c, image: i, resources: {limits: {cpu: 1, hugepages-1e-1000000000: 1}}}]`)
	equal(t, "a size of page", outcomes(c.schedule(&berthv1.ScheduleRequest{Workload: workload(strings.Replace(pages, "name: p", "name: q", 1))})), "REJECTED")
}

// A cluster may hold a workload that Berth would refuse to expand. Questions that
// only come across it are answered.
func TestLimitsAndAStoredGiant(t *testing.T) {
	for _, kind := range []string{"Deployment", "ReplicaSet", "StatefulSet"} {
		t.Run(kind, func(t *testing.T) {
			s := start(t, t.TempDir())
			c, conn, ctx := overGRPC(t, s), dialGRPC(t, s), t.Context()
			whatIfs, history := berthv1.NewWhatIfServiceClient(conn), berthv1.NewHistoryServiceClient(conn)
			owner := map[string]string{"Deployment": "ReplicaSet, name: web-h", "ReplicaSet": "ReplicaSet, name: web", "StatefulSet": "StatefulSet, name: web"}[kind]
			member := func(name, node string) string {
				return fmt.Sprintf(`{apiVersion: v1, kind: Pod, spec: {nodeName: %q, %s}, metadata: {name: %s, labels: {app: web, pod-template-hash: h},
					ownerReferences: [{apiVersion: apps/v1, kind: %s, controller: true}]}}`, node, app, name, owner)
			}
			c.apply(put(node("a", 1), node("b", 1), controller(kind, fmt.Sprint("replicas: ", twoBillion), app),
				member("web-0", "a"), member("web-1", "b"), member("web-2", ""),
				`{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web}, spec: {minAvailable: 1, selector: {}}}`))
			giant, templates := &berthv1.Workload{Objects: []*berthv1.ObjectRef{ref(kind, "web")}}, []*berthv1.Manifest{text(node("t", 1))}
			onA := &berthv1.NodeSelection{Names: []string{"a"}}

			for _, change := range changes(
				&berthv1.Change{Change: &berthv1.Change_DrainNodes{DrainNodes: onA}},
				&berthv1.Change{Change: &berthv1.Change_RemoveNodes{RemoveNodes: onA}},
				&berthv1.Change{Change: &berthv1.Change_Remove{Remove: ref("pod", "web-0")}},
				&berthv1.Change{Change: &berthv1.Change_Scale{Scale: &berthv1.Scale{Workload: ref(kind, "web"), Replicas: 1}}},
			) {
				must(t, errorOf(whatIfs.WhatIf(ctx, &berthv1.WhatIfRequest{Changes: changes(change)})))
			}
			must(t, errorOf(c.Explain(ctx, &berthv1.ExplainRequest{Pending: &berthv1.PendingPods{}})))
			must(t, errorOf(berthv1.NewAuditServiceClient(conn).Audit(ctx, &berthv1.AuditRequest{})))
			must(t, errorOf(whatIfs.Consolidate(ctx, &berthv1.ConsolidateRequest{})))
			losses, err := whatIfs.Resilience(ctx, &berthv1.ResilienceRequest{By: "name"})
			must(t, err)
			must(t, errorOf(losses.Recv()))
			room, err := whatIfs.Capacity(ctx, &berthv1.CapacityRequest{Workload: giant})
			must(t, err)
			equal(t, "room on full nodes", room.Replicas, 0)
			plan, err := whatIfs.Provision(ctx, &berthv1.ProvisionRequest{Templates: templates})
			must(t, err)
			equal(t, "nodes for the pending pod", plan.Add[0].Count, 1)

			expanding := []error{
				errorOf(c.Explain(ctx, &berthv1.ExplainRequest{Workload: giant})),
				errorOf(history.Blame(ctx, &berthv1.BlameRequest{Workload: giant})),
				errorOf(history.Replay(ctx, &berthv1.ReplayRequest{Workload: giant})),
				errorOf(whatIfs.Provision(ctx, &berthv1.ProvisionRequest{Workload: giant, Templates: templates})),
			}
			if kind != "ReplicaSet" {
				expanding = append(expanding, errorOf(whatIfs.Rollout(ctx, &berthv1.RolloutRequest{Workload: giant})))
			}
			for _, err := range expanding {
				refused(t, err, codes.ResourceExhausted, kind+"/default/web", "150,000 pods")
			}
		})
	}
}

func TestLimitsOfAmounts(t *testing.T) {
	c := overGRPC(t, start(t, ""))
	asking := func(name, memory, more string) string {
		return fmt.Sprintf(`{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": %q}, "spec": {%s
			"containers": [{"name": "c", "image": "i", "resources": {"requests": {"memory": %q}}}]}}`, name, more, memory)
	}
	nodeOf := func(memory string) string {
		return `{apiVersion: v1, kind: Node, metadata: {name: a}, status: {allocatable: {memory: "` + memory + `", pods: 1000}}}`
	}
	outcome := func(memory string) string {
		return outcomes(c.schedule(&berthv1.ScheduleRequest{Workload: workload(asking("q", memory, ""))}))
	}
	c.apply(put(nodeOf("1Ei")))
	equal(t, "9Ei of 1Ei", outcome("9Ei"), "UNSCHEDULABLE")
	equal(t, "1e99 of 1Ei", outcome("1e99"), "UNSCHEDULABLE")

	// Any 256 equal multiples of 2^56 add up to nothing in 64 bits.
	giants := text("[" + repeated(256, asking("giant-#", "9Ei", `"nodeName": "a",`)) + "]")
	c.apply(put(nodeOf("4Gi"), asking("small", "1Gi", `"nodeName": "a",`)), &berthv1.Change{Change: &berthv1.Change_Put{Put: giants}})
	equal(t, "beside giants", outcome("1Mi"), "UNSCHEDULABLE")
	c.apply(&berthv1.Change{Change: &berthv1.Change_DeleteManifest{DeleteManifest: giants}})
	equal(t, "all that is left once they go", outcome("3Gi"), "a")
	equal(t, "more than that", outcome("3073Mi"), "UNSCHEDULABLE")
}

func TestLimitOfWatchers(t *testing.T) {
	s := start(t, t.TempDir())
	c := overGRPC(t, s)
	first := c.watch(0)
	for range 999 {
		c.watch(0)
	}
	for _, dial := range transports {
		refusedFor(t, errorOf(dial(t, s).watch(0)()), codes.ResourceExhausted, berthv1.ErrorReason_ERROR_REASON_BUSY, "limit of 1000 watchers")
	}
	c.apply(put(node("a", 1)))
	must(t, errorOf(first()))
}

func TestLimitOfImports(t *testing.T) {
	s := start(t, "")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	inventory, ended := berthv1.NewInventoryServiceClient(dialGRPC(t, s)), make(chan error, 5)
	for range 5 {
		stream, err := inventory.Import(ctx)
		must(t, err)
		go func() { ended <- stream.RecvMsg(new(berthv1.ImportResponse)) }()
	}
	refused(t, <-ended, codes.ResourceExhausted, "limit of 4 imports")
	overGRPC(t, s).apply(put(node("a", 1)))
	cancel()
	for range 4 {
		refused(t, <-ended, codes.Canceled)
	}
}

func TestLimitOfHeavyQuestions(t *testing.T) {
	s := start(t, "")
	c := overGRPC(t, s)
	c.apply(put("[" + repeated(8, bulkyNode("n#")) + "]"))
	// An export that nobody reads keeps its place.
	conn := dialNarrow(t, s)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for range 16 {
		stream, err := berthv1.NewHistoryServiceClient(conn).Export(ctx, &berthv1.ExportRequest{})
		must(t, err)
		must(t, errorOf(stream.Header()))
	}
	whatIfs := berthv1.NewWhatIfServiceClient(dialGRPC(t, s))
	capacity := func() error {
		return errorOf(whatIfs.Capacity(t.Context(), &berthv1.CapacityRequest{Workload: workload(pod("p", 1))}))
	}
	refused(t, capacity(), codes.ResourceExhausted, "limit of 16 heavy questions")
	c.apply(put(node("a", 4)))
	equal(t, "a quick question", outcomes(c.schedule(&berthv1.ScheduleRequest{Workload: workload(pod("p", 2))})), "a")

	cancel()
	err := capacity()
	for deadline := time.Now().Add(time.Minute); err != nil && time.Now().Before(deadline); err = capacity() {
		time.Sleep(time.Millisecond)
	}
	must(t, err)
}

// dialNarrow gives a connection whose streams take in 64 KiB unless they are read.
func dialNarrow(t *testing.T, s *service) *grpc.ClientConn {
	conn, err := grpc.NewClient(s.grpcAddress, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithStaticStreamWindowSize(1<<16))
	must(t, err)
	t.Cleanup(func() { must(t, conn.Close()) })
	return conn
}

func bulkyNode(name string) string {
	return strings.Replace(node(name, 1), `"labels"`, `"annotations": {"a": "`+strings.Repeat("x", 1<<20)+`"}, "labels"`, 1)
}

func TestASlowWatcherHoldsUpNobody(t *testing.T) {
	const revisions = 8
	s := start(t, t.TempDir())
	c := overGRPC(t, s)
	stream, err := berthv1.NewInventoryServiceClient(dialNarrow(t, s)).Watch(t.Context(), &berthv1.WatchRequest{})
	must(t, err)
	must(t, errorOf(stream.Header()))
	slow, prompt := watchStream(stream.Recv), c.watch(0)
	event := func(i int) string { return fmt.Sprintf("%d: ada put Node/n%d", i+1, i) }
	for i := range revisions {
		c.apply(put(bulkyNode(fmt.Sprint("n", i))))
		equal(t, "the prompt watcher", prompt.next(t), event(i))
	}
	for i := range revisions {
		equal(t, "the slow watcher", slow.next(t), event(i))
	}
}

func TestStoppingLetsACallFinish(t *testing.T) {
	dir := t.TempDir()
	s := start(t, dir)
	c := overGRPC(t, s)
	stream := c.Import(t.Context())
	must(t, stream.send(&berthv1.ImportRequest{Manifest: text(node("a", 1))}))
	watch := c.watch(0) // on the same connection, so the import has arrived
	go s.stop()
	refused(t, errorOf(watch()), codes.Unavailable, "stopping")
	must(t, stream.send(&berthv1.ImportRequest{Manifest: text(node("b", 1))}))
	must(t, errorOf(stream.finish()))
	s.stop()
	overGRPC(t, start(t, dir)).holds("1: Node/a Node/b")
}
