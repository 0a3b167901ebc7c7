package recorded

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"

	"go.yaml.in/yaml/v3"
	sigsyaml "sigs.k8s.io/yaml"
)

// Read returns the case in a file.
func Read(path string) (*Case, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var c Case
	if err := sigsyaml.UnmarshalStrict(text, &c); err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	return &c, nil
}

// Write keeps a case as YAML with one line for each object. What objects have in common
// is written once, and then referred to.
func (c *Case) Write(path string) error {
	data, err := json.Marshal(c)
	if err != nil {
		return err
	}
	var document yaml.Node
	if err := yaml.Unmarshal(data, &document); err != nil {
		return err
	}
	root := document.Content[0]
	if err := (anchors{}).share(root); err != nil {
		return err
	}
	root.Style = 0
	for i := 0; i < len(root.Content); i += 2 {
		root.Content[i+1].Style = 0
	}
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(root); err != nil {
		return err
	}
	return os.WriteFile(path, text.Bytes(), 0o644)
}

// anchors has the first of each value that may be shared, by its content.
type anchors map[string]*yaml.Node

var shareable = []string{"affinity", "allocatable", "conditions", "containers", "ownerReferences", "template", "tolerations", "volumes"}

// share replaces repeated values by aliases, and takes needless quotes off strings.
func (a anchors) share(node *yaml.Node) error {
	// The reader takes these for booleans, as YAML 1.1 did.
	if node.Kind == yaml.ScalarNode && node.Value != Yes && node.Value != No {
		node.Style = 0
	}
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 1 && slices.Contains(shareable, node.Content[i-1].Value) {
			var value any
			if err := child.Decode(&value); err != nil {
				return err
			}
			key := fmt.Sprintf("%#v", value)
			if first := a[key]; first != nil {
				if first.Anchor == "" {
					first.Anchor = fmt.Sprint(node.Content[i-1].Value, first.Column)
				}
				node.Content[i] = &yaml.Node{Kind: yaml.AliasNode, Alias: first, Value: first.Anchor}
				continue
			}
			a[key] = child
		}
		if err := a.share(child); err != nil {
			return err
		}
	}
	return nil
}
