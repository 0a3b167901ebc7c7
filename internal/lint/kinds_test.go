package lint_test

import (
	"go/ast"
	"slices"
	"strings"
	"testing"
)

// mayNameKinds are the files that may tell one kind of workload from another, and why.
var mayNameKinds = map[string]string{
	"engine/manifest/table.go":                "the table of kinds",
	"engine/manifest/controllers.go":          "the fields that its rows name",
	"engine/internal/workload/controller.go":  "the table of controllers",
	"engine/internal/workload/cronjob.go":     "one kind",
	"engine/internal/workload/daemonset.go":   "one kind",
	"engine/internal/workload/deployment.go":  "one kind",
	"engine/internal/workload/job.go":         "one kind",
	"engine/internal/workload/replicaset.go":  "one kind",
	"engine/internal/workload/statefulset.go": "one kind",
	"engine/internal/rules/spread.go":         "kube-scheduler itself spreads by three kinds, and no others",
}

var workloadKinds = []string{"CronJob", "DaemonSet", "Deployment", "Job", "ReplicaSet", "ReplicationController", "StatefulSet"}

func TestOnlyAKindsOwnFileBranchesOnIt(t *testing.T) {
	eachSource(t, func(path string, file *ast.File) {
		if !within(path, "engine") && !within(path, "server") || mayNameKinds[strings.Replace(path, "loop.go", ".go", 1)] != "" {
			return
		}
		for node := range ast.Preorder(file) {
			named := ""
			switch n := node.(type) {
			case *ast.BasicLit:
				named = strings.Trim(n.Value, `"`)
			case *ast.SelectorExpr:
				if from, ok := n.X.(*ast.Ident); ok && strings.HasSuffix(from.Name, "v1") {
					named = n.Sel.Name
				}
			}
			if slices.Contains(workloadKinds, named) {
				t.Errorf("%s names %s: ask its workload.Controller, or its kind's Traits", path, named)
			}
		}
	})
}
