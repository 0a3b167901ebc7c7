package engine

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"

	"github.com/berthproject/berth/engine/manifest"
)

// Redactor replaces the names and labels in texts with stand-ins. The same word
// always gets the same one. Numbers, and Kubernetes' own words, stay.
type Redactor struct {
	classes  map[string]string // of each word to hide: "node", "namespace", "name"
	standIns map[string]string
	used     map[string]int
}

// Redactor returns one for some explanations of this snapshot. It learns every
// name in the inventory, and every string of the objects that an explanation may
// quote, rather than trust each sentence to say which of its words are private.
func (s *Snapshot) Redactor(explanations ...*Explanation) *Redactor {
	r := &Redactor{classes: map[string]string{}, standIns: map[string]string{}, used: map[string]int{}}
	var quoted []manifest.Object
	for record := range s.List("", "", manifest.Key{}) {
		r.hide("namespace", record.Key.Namespace)
		r.hide(strings.ToLower(string(record.Key.Kind)), record.Key.Name)
		if record.Key.Kind != manifest.Pod && record.Key.Kind != "ReplicaSet" { // of these only names are given
			quoted = append(quoted, s.state.Object(record.Key))
		}
	}
	for _, e := range explanations {
		if quoted = append(quoted, e.mentioned...); e.Decision != nil {
			r.hide("pod", e.Decision.Pod)
		}
	}
	for _, object := range quoted {
		var tree any
		if data, err := json.Marshal(object); err == nil && json.Unmarshal(data, &tree) == nil {
			r.hideAll("", tree)
		}
	}
	return r
}

var (
	word = regexp.MustCompile(`[\pL\pN]([-_.\pL\pN]*[\pL\pN])?(/[\pL\pN]([-_.\pL\pN]*[\pL\pN])?)?`)
	// public matches numbers, quantities and Kubernetes' own words.
	public = regexp.MustCompile(`^(\d+(\.\d+)?(m|k|[KMGTPE]i?)?|(([a-z-]+\.)?(beta\.)?(kubernetes|k8s)\.io)(/.*)?|` +
		`cpu|memory|pods|storage|ephemeral-storage|hugepages-.*|(requests|limits)\.(cpu|memory|storage|ephemeral-storage)|` +
		`nodes?|pod|default|default-scheduler|kube-system|true|false|restricted|baseline|privileged|metadata\.name)$`)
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
			"preemptionPolicy", "nodeTaintsPolicy", "drop", "add": // Kubernetes' own constants
		default:
			if !strings.Contains(v, " ") { // prose is never quoted
				r.hide("name", v)
			}
		}
	case []any:
		for _, item := range v {
			r.hideAll(field, item)
		}
	case map[string]any:
		for key, item := range v {
			switch field {
			case "labels", "matchLabels", "nodeSelector", "selector", "requests", "limits", "allocatable", "hard", "overhead", "podFixed":
				if _, flat := item.(string); flat { // the keys of these maps are chosen too
					r.hide("label", key)
					key = ""
				}
			}
			if key != "annotations" && key != "conditions" && key != "images" && key != "nodeInfo" { // nor are these
				r.hideAll(key, item)
			}
		}
	}
}

// Text returns a text with its private words replaced.
func (r *Redactor) Text(text string) string {
	return word.ReplaceAllStringFunc(text, func(w string) string {
		if isPublic(w) {
			return w
		}
		parts := strings.Split(w, "/")
		for i, part := range parts {
			parts[i] = r.standIn(part)
		}
		return strings.Join(parts, "/")
	})
}

func (r *Redactor) standIn(w string) string {
	class := r.classes[w]
	if class == "" {
		// Names are made from others: pod web-0 of web, claim data-web-0 of data.
		for i := range w {
			if w[i] == '-' && r.classes[w[:i]] != "" && strings.ContainsAny(w[i:], "0123456789") || w[i] == '-' && r.classes[w[:i]] == "pod" {
				class = "name"
			}
		}
	}
	if class == "" {
		return w
	}
	if r.standIns[w] == "" {
		r.used[class]++
		r.standIns[w] = class + "-" + strconv.Itoa(r.used[class])
	}
	return r.standIns[w]
}
