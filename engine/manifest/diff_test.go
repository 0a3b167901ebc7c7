package manifest_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/berthproject/berth/engine/manifest"
)

func TestDiff(t *testing.T) {
	node := func(meta, spec string) string {
		return "{apiVersion: v1, kind: Node, metadata: {name: a, " + meta + "}, spec: {" + spec + "}}"
	}
	pod := func(spec string) string {
		return "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {" + spec + "}}"
	}
	const gpu, spot = "{key: gpu, effect: NoSchedule}", "{key: spot, effect: NoSchedule}"
	const app = "containers: [{name: app, image: 'app:1'}]"
	for name, c := range map[string]struct {
		before, after string
		want          [][3]string
	}{
		"a first label":    {node("", ""), node("labels: {disk: ssd}", ""), [][3]string{{"metadata.labels[disk]", "", `"ssd"`}}},
		"an empty label":   {node("labels: {a: '', b: x}", ""), node("labels: {b: x}", ""), [][3]string{{"metadata.labels[a]", `""`, ""}}},
		"a cordon":         {node("", ""), node("", "unschedulable: true"), [][3]string{{"spec.unschedulable", "", "true"}}},
		"a taint in front": {node("", "taints: ["+gpu+"]"), node("", "taints: ["+spot+", "+gpu+"]"), [][3]string{{"spec.taints", "", `{"effect":"NoSchedule","key":"spot"}`}}},
		"one taint for another": {node("", "taints: ["+gpu+"]"), node("", "taints: ["+spot+"]"), [][3]string{
			{"spec.taints", `{"effect":"NoSchedule","key":"gpu"}`, ""}, {"spec.taints", "", `{"effect":"NoSchedule","key":"spot"}`},
		}},
		"order alone": {node("finalizers: [a, b]", ""), node("finalizers: [b, a]", ""), [][3]string{{"metadata.finalizers", `["a","b"]`, `["b","a"]`}}},
		"an image":    {pod(app), pod("containers: [{name: app, image: 'app:2'}]"), [][3]string{{"spec.containers[app].image", `"app:1"`, `"app:2"`}}},
		"a large number": {pod(app + ", activeDeadlineSeconds: 9007199254740992"), pod(app + ", activeDeadlineSeconds: 9007199254740993"), [][3]string{
			{"spec.activeDeadlineSeconds", "9007199254740992", "9007199254740993"},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			records, err := manifest.Read(manifest.Source{Data: []byte(c.before + "\n---\n" + c.after)}, new(manifest.Report),
				func(o manifest.Object) (manifest.Record, error) { return manifest.Encode(o), nil })
			if err != nil {
				t.Fatal(err)
			}
			differences, err := manifest.Diff(records[0], records[1])
			var got [][3]string
			for _, d := range differences {
				got = append(got, [3]string{d.Path, d.Before, d.After})
			}
			if diff := cmp.Diff(c.want, got); err != nil || diff != "" {
				t.Errorf("%v (-want +got):\n%s", err, diff)
			}
		})
	}
}
