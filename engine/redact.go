package engine

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/berthproject/berth/engine/manifest"
)

// Redactor replaces the names and labels in texts with stand-ins. The same word
// always gets the same one. Amounts, and Kubernetes' own words, stay.
type Redactor struct {
	classes  map[string]string // of each word to hide: "node", "namespace", "name"
	standIns map[string]string
	used     map[string]int
	numbers  map[string]bool // that are labels' values
}

// Redactor returns one for some explanations of this snapshot. It learns every
// name in the inventory, and every string of the objects that an explanation may
// quote, rather than trust each sentence to say which of its words are private.
func (s *Snapshot) Redactor(explanations ...*Explanation) *Redactor {
	r := &Redactor{classes: map[string]string{}, standIns: map[string]string{}, used: map[string]int{}, numbers: map[string]bool{}}
	var quoted []manifest.Object
	for record := range s.List("", "", manifest.Key{}) {
		r.hide("namespace", record.Key.Namespace)
		if slices.Contains(neverQuoted, record.Key.Kind) {
			continue
		}
		r.hide(strings.ToLower(string(record.Key.Kind)), record.Key.Name)
		if record.Key.Kind != manifest.Pod && record.Key.Kind != "ReplicaSet" { // of these only names are given
			quoted = append(quoted, s.state.Object(record.Key))
		}
	}
	for _, e := range explanations {
		quoted = append(quoted, e.mentioned...)
		r.hideQuestion(e)
	}
	for _, object := range quoted {
		if slices.Contains(neverQuoted, manifest.KindOf(object)) {
			continue
		}
		var tree any
		if data, err := json.Marshal(object); err == nil && json.Unmarshal(data, &tree) == nil {
			r.hideAll("", tree)
		}
	}
	return r
}

// neverQuoted are the kinds that no explanation reads. They are full of plain words,
// such as "node" and "list", which would be hidden in its sentences.
var neverQuoted = []manifest.Kind{"Role", "ClusterRole", "RoleBinding", "ClusterRoleBinding", "ServiceAccount", "NetworkPolicy"}

// hideQuestion hides what an explanation has from elsewhere than objects.
func (r *Redactor) hideQuestion(e *Explanation) {
	if e.Decision != nil {
		namespace, pod, _ := strings.Cut(e.Decision.Pod, "/")
		r.hide("namespace", namespace)
		r.hide("pod", pod)
	}
	r.hide("node", strings.Join(e.UnknownNodes, " "))
	for _, name := range slices.Sorted(maps.Keys(e.schedulers)) {
		profile := e.schedulers[name]
		r.hide("name", name)
		for _, gap := range profile.Unmodelled {
			_, plugin, _ := strings.Cut(gap, `"`)
			r.hide("name", plugin)
		}
		for _, constraint := range profile.DefaultSpread {
			r.hide("label", constraint.TopologyKey)
		}
	}
}

var (
	word = regexp.MustCompile(`[\pL\pN]([-_.\pL\pN]*[\pL\pN])?(/[\pL\pN]([-_.\pL\pN]*[\pL\pN])?)?`)
	// public matches numbers, quantities and Kubernetes' own words.
	public = regexp.MustCompile(`^(\d+(\.\d+)?(m|k|[KMGTPE]i?)?|(([a-z-]+\.)?(beta\.)?(kubernetes|k8s)\.io)(/.*)?|` +
		`cpu|memory|pods|storage|ephemeral-storage|hugepages-.*|(requests|limits)\.(cpu|memory|storage|ephemeral-storage)|` +
		`nodes?|pod|default|default-scheduler|kube-system|true|false|restricted|baseline|privileged|metadata\.name)$`)
	number = regexp.MustCompile(`^\d+(\.\d+)?$`)
	// administered are Kubernetes' prefixes under which users choose the names.
	administered = regexp.MustCompile(`node-restriction\.kubernetes\.io/|node-role\.kubernetes\.io/(.*)`)
)

func isPublic(text string) bool {
	if match := administered.FindStringSubmatch(text); match != nil {
		return match[1] == "control-plane" || match[1] == "master"
	}
	return public.MatchString(text)
}

func (r *Redactor) hide(class, text string) {
	for _, w := range word.FindAllString(text, -1) {
		for part := range strings.SplitSeq(w, "/") {
			if r.classes[part] == "" && !isPublic(w) && !isPublic(part) {
				r.classes[part] = class
			}
		}
	}
}

// hideAll hides the strings of an object that its users chose.
func (r *Redactor) hideAll(field string, value any) {
	switch v := value.(type) {
	case string:
		switch field {
		case "kind", "apiVersion", "effect", "operator", "protocol", "type", "phase", "whenUnsatisfiable", "qosClass",
			"preemptionPolicy", "nodeTaintsPolicy", "nodeAffinityPolicy", "restartPolicy", "accessModes", "drop", "add": // Kubernetes' own constants
		case "message", "reason", "description": // prose, which is never quoted
		default:
			r.hide("name", v)
			if (field == "value" || field == "values") && number.MatchString(v) {
				r.numbers[v] = true
			}
		}
	case []any:
		for _, item := range v {
			r.hideAll(field, item)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) { // a word's first use gives its class
			item := v[key]
			_, flat := item.(string)
			switch {
			case field == "annotations" && !strings.HasPrefix(key, "volume."): // only a claim's node and class are quoted
			case flat && slices.Contains(labelMaps, field):
				r.hide("label", key)
				r.hideAll("value", item)
			case flat && slices.Contains(resourceMaps, field):
				r.hide("resource", key)
			case key != "conditions" && key != "images" && key != "nodeInfo": // these are never quoted
				r.hideAll(key, item)
			}
		}
	}
}

// The keys of these maps are chosen too.
var (
	labelMaps    = []string{"labels", "matchLabels", "nodeSelector", "selector"}
	resourceMaps = []string{"requests", "limits", "allocatable", "hard", "overhead", "podFixed", "min", "max", "maxLimitRequestRatio"}
)

// Text returns a text with its private words replaced.
func (r *Redactor) Text(text string) string {
	var out strings.Builder
	done := 0
	for _, span := range word.FindAllStringIndex(text, -1) {
		before, w, after := text[:span[0]], text[span[0]:span[1]], text[span[1]:]
		out.WriteString(before[done:])
		done = span[1]
		switch {
		case r.numbers[w] && (len(w) >= identifying || valueFollows.MatchString(before)):
			out.WriteString(r.standIn("value", w))
		case isPublic(w), isWording(before, w, after):
			out.WriteString(w)
		default:
			parts := strings.Split(w, "/")
			for i, part := range parts {
				parts[i] = r.standIn(r.classOf(part), part)
			}
			out.WriteString(strings.Join(parts, "/"))
		}
	}
	return out.String() + text[done:]
}

// A label's value that is a number is told from an amount by its place, or by
// having this many digits.
const identifying = 6

var valueFollows = regexp.MustCompile(`([=<>]|in place of |skew in | in \([^)]*)$`)

// classOf returns the empty string for a word that is not private.
func (r *Redactor) classOf(w string) string {
	if class := r.classes[w]; class != "" {
		return class
	}
	// Names are made from others: pod web-0 of web, claim web-scratch of its volume.
	for i := range w {
		if w[i] == '-' && r.classes[w[:i]] != "" && (strings.ContainsAny(w[i:], "0123456789") || r.classOf(w[i+1:]) != "" || w[i:] == "-next") {
			return "name"
		}
	}
	return ""
}

func (r *Redactor) standIn(class, w string) string {
	if class == "" {
		return w
	}
	for r.standIns[w] == "" {
		r.used[class]++
		if next := class + "-" + strconv.Itoa(r.used[class]); r.classes[next] == "" { // never a real name
			r.standIns[w] = next
		}
	}
	return r.standIns[w]
}
