package render

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

func describeFix(fix *berthv1.Fix) string {
	var steps []string
	for _, edit := range fix.GetEdits() {
		steps = append(steps, edit.GetDescription())
	}
	return strings.Join(steps, "; and ")
}

func isGrave(fix *berthv1.Fix) bool { return fix.GetCostClass() > berthv1.CostClass_COST_CLASS_MONEY }

// printFix prints what to do after a label, and under that what it costs and gains.
func printFix(p *Printer, label string, fix *berthv1.Fix) {
	indent, cost := strings.Repeat(" ", len(label)), p.paint(dim, "Cost: "+fix.GetCost())
	if isGrave(fix) {
		cost = p.paint(yellow, "Cost: "+fix.GetCost())
	}
	p.printf("%s%s\n%s%s %s\n", label, describeFix(fix), indent, cost, p.paint(green, "→ "+effect(p, fix)))
	for _, edit := range fix.GetEdits() {
		if edit.GetIsolation() != "" {
			p.printf("%s%s\n", indent, p.paint(yellow, "crosses an isolation boundary: "+edit.GetIsolation()))
		}
	}
}

func effect(p *Printer, fix *berthv1.Fix) string {
	nodes, _ := firstFew(p, fix.GetOpenedNodes(), 1)
	text := "fits " + someOf(nodes, fix.GetFeasibleNodes())
	if fix.GetPods() > 1 {
		text += fmt.Sprintf("; %d of %d pods placed", fix.GetPlacedPods(), fix.GetPods())
	}
	return text
}

func someOf(names []string, total int32) string {
	text := strings.Join(names, ", ")
	if rest := int(total) - len(names); rest > 0 {
		text += fmt.Sprintf(" and %d more", rest)
	}
	return text
}

// fixCommands returns the shell lines that make a fix.
func fixCommands(fix *berthv1.Fix) (lines []string) {
	patch := fix.GetPatch()
	if patch != nil {
		lines = patchCommands(patch)
	}
	for _, edit := range fix.GetEdits() {
		for _, command := range edit.GetCommands() {
			line := shellLine(command.GetArguments()...)
			if command.GetInput() != "" {
				line = "printf %s " + shellLine(command.GetInput()) + " | " + line
			}
			lines = append(lines, line)
		}
	}
	if pod, target := patch.GetStalePod(), patch.GetTarget(); pod != "" { // last, so that its successor finds all else done
		lines = append(lines, "# Once it is changed, a "+target.GetKind()+" still keeps its pending pod:",
			shellLine("kubectl", "delete", "pod", pod, "-n", target.GetNamespace(), "--wait=false")) // or it may wait for that successor to go
	}
	return lines
}

func patchCommands(patch *berthv1.Patch) (lines []string) {
	if source := sourceOfManaged(patch); source != "" && !patch.GetSubmitted() {
		lines = []string{"# A patch would be undone. In " + source + ":"}
		for _, change := range fieldChanges(patch) {
			lines = append(lines, "#   "+change)
		}
		return lines
	}
	target := patch.GetTarget()
	kind := target.GetKind()
	words := []string{"kubectl", "patch", strings.ToLower(kind), target.GetName(), "-n", target.GetNamespace()}
	prints := "This prints its changed manifest:"
	switch {
	// The cluster may have no such object. And its copy of a Job cannot be created
	// again, because the selector holds the old one's UID.
	case patch.GetSubmitted(), kind == "Job":
		file := patch.GetManifest()
		if file == "" || file == StdinName {
			file = target.GetName() + ".yaml"
			prints = "With only this " + kind + " in " + file + ", this prints it changed:"
		}
		words = []string{"kubectl", "patch", "--local", "-f", file, "-o", "yaml"}
	case patch.GetRecreate():
		words = append(words, "--dry-run=client", "-o", "yaml")
	}
	switch {
	case patch.GetRecreate():
		lines = append(lines, "# A "+kind+" must be created again. "+prints)
	case patch.GetSubmitted():
		lines = append(lines, "# "+prints)
	case kind == "CronJob":
		lines = append(lines, "# This counts from the next run on:")
	}
	return append(lines, shellLine(append(words, "--type=json", "-p", patch.GetJson())...))
}

// sourceOfManaged says where to change an object that a tool keeps, or is empty.
func sourceOfManaged(patch *berthv1.Patch) string {
	switch tool := patch.GetManagedBy(); tool {
	case "":
		return ""
	case "Helm":
		return "the Helm chart or values that make " + objectText(patch.GetTarget())
	default:
		return "the source from which " + tool + " makes " + objectText(patch.GetTarget())
	}
}

var (
	listIndex       = regexp.MustCompile(`/(\d+)(/|$)`)
	unescapePointer = strings.NewReplacer("/", ".", "~1", "/", "~0", "~")
)

// fieldChanges words each step of a JSON patch.
func fieldChanges(patch *berthv1.Patch) (changes []string) {
	var operations []struct {
		Op, Path string
		Value    json.RawMessage
	}
	if json.Unmarshal([]byte(patch.GetJson()), &operations) != nil {
		return []string{patch.GetJson()}
	}
	for _, o := range operations {
		path, appends := strings.CutSuffix(o.Path, "/-")
		field := unescapePointer.Replace(strings.TrimPrefix(listIndex.ReplaceAllString(path, "[$1]$2"), "/"))
		switch {
		case o.Op == "remove":
			changes = append(changes, "remove "+field)
		case appends:
			changes = append(changes, fmt.Sprintf("add %s to %s", o.Value, field))
		default:
			changes = append(changes, fmt.Sprintf("set %s to %s", field, o.Value))
		}
	}
	return changes
}

var shellSafe = regexp.MustCompile(`^[\w./=:-]+$`)

// shellLine quotes words for a POSIX shell.
func shellLine(words ...string) string {
	quoted := slices.Clone(words)
	for i, word := range words {
		if !shellSafe.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
