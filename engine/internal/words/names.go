package words

import (
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/manifest"
)

// Namer names the arguments of texts for one reader.
type Namer interface {
	// Knows reports whether the reader may hear of the objects in a namespace.
	Knows(namespace string) bool
	// Name returns what to write for a word.
	Name(Word) string
}

// Hidden stands for what a reader may not know.
const Hidden = "(hidden)"

// Word is something that a user chose.
type Word struct {
	Sort Sort
	Text string
	// About is the object that a Quotation may quote from.
	About manifest.Object
}

// Sort says what a word is.
type Sort string

// The sorts. A word without one could be anything.
const (
	NodeName      Sort = "node"
	NamespaceName Sort = "namespace"
	PodName       Sort = "pod"
	OtherName     Sort = "name"
	LabelKey      Sort = "label" // or a taint's, or an annotation's
	LabelValue    Sort = "value"
	ResourceName  Sort = "resource"
	Quotation     Sort = "quotation" // a library's own sentence
	KindName      Sort = "kind"
	FreeText      Sort = "text"
)

// For returns what a namer, which may be nil, writes for the word.
func (w Word) For(namer Namer) string {
	if namer == nil {
		return w.Text
	}
	return namer.Name(w)
}

// Plain is text that is the same in every cluster, such as a kind, an effect or a plugin.
type Plain string

// Worded is text that a namer has been through, and that another sentence for the same
// reader takes in.
func Worded(text string) Plain { return Plain(text) }

// Node is a node's name.
func Node(name string) Word { return Word{Sort: NodeName, Text: name} }

// Namespace is the name of the namespace that a question is about.
func Namespace(name string) Word { return Word{Sort: NamespaceName, Text: name} }

// Name is the name of a part of the pod in question, of an object in its namespace,
// or of a cluster-wide object. For what may be in another namespace, use Object or Pod.
func Name(name string) Word { return Word{Sort: OtherName, Text: name} }

// Key is the key of a label, taint or annotation.
func Key(key string) Word { return Word{Sort: LabelKey, Text: key} }

// Value is the value of a label or taint.
func Value(value string) Word { return Word{Sort: LabelValue, Text: value} }

// Resource is a resource's name, also as a quota has it.
func Resource(name corev1.ResourceName) Word { return Word{Sort: ResourceName, Text: string(name)} }

// Kind is the name of a kind.
func Kind(kind manifest.Kind) Word { return Word{Sort: KindName, Text: string(kind)} }

// Quote is what a library has said about an object of the question's own.
func Quote(text string, about manifest.Object) Word {
	return Word{Sort: Quotation, Text: text, About: about}
}

// Prose is what a cluster's own policy or webhook says to whoever sends it an object. It
// may name anything, so it is of no use to redact only some of its words.
func Prose(text string) Word { return Word{Sort: FreeText, Text: text} }

// Label writes "key=value".
func Label(key, value string) Text { return Say("%s=%s", Key(key), ValueOf(key, value)) }

// ValueOf is the value of a label, which may be a node's name.
func ValueOf(key, value string) Word {
	if key == corev1.LabelHostname || key == metav1.ObjectNameField {
		return Node(value)
	}
	return Value(value)
}

// Taint writes a taint as kubectl does.
func Taint(taint corev1.Taint) Text {
	switch effect := Plain(taint.Effect); {
	case taint.Value == "" && effect == "":
		return Say("%s", Key(taint.Key))
	case taint.Value == "":
		return Say("%s:%s", Key(taint.Key), effect)
	default:
		return Say("%s:%s", Label(taint.Key, taint.Value), effect)
	}
}

type within struct {
	namespace     string
	text, instead Text
}

// Within is a text about what is in a namespace. A reader who may not hear of that
// gets another.
func Within(namespace string, text, instead Text) Text {
	return Say("%s", within{namespace, text, instead})
}

// Path writes "namespace/name", or the name of a cluster-wide object.
func Path(key manifest.Key) Text {
	name := Name(key.Name)
	switch key.Kind {
	case manifest.Node:
		name.Sort = NodeName
	case manifest.Pod:
		name.Sort = PodName
	case "Namespace":
		return Within(key.Name, Say("%s", Namespace(key.Name)), Say(Hidden))
	}
	if key.Namespace == "" {
		return Say("%s", name)
	}
	return Within(key.Namespace, Say("%s/%s", Namespace(key.Namespace), name), Say(Hidden))
}

// Pod writes the pod at "namespace/name".
func Pod(path string) Text {
	namespace, name, _ := strings.Cut(path, "/")
	return Path(manifest.Key{Kind: manifest.Pod, Namespace: namespace, Name: name})
}

// Object writes "Kind/namespace/name".
func Object(key manifest.Key) Text {
	brief, _, _ := strings.Cut(key.Brief(), "/")
	text := Say("%s/%s", Kind(manifest.Kind(brief)), Path(key))
	if key.Namespace == "" {
		return text
	}
	return Within(key.Namespace, text, Say(Hidden))
}

// KeyFor returns a key with its parts named, for a reader who may hear of its namespace.
func KeyFor(namer Namer, key manifest.Key) manifest.Key {
	return manifest.ParseKey(Object(key).For(namer))
}

// Field writes a path in a manifest, such as "spec.nodeSelector[disk]". What is in
// brackets is an index, or else the user's own.
func Field(path string) Text {
	field, rest, bracketed := strings.Cut(path, "[")
	if !bracketed {
		return Say("%s", Plain(path))
	}
	inside, rest, _ := strings.Cut(rest, "]")
	var key any = Name(inside)
	switch _, err := strconv.ParseUint(inside, 10, 16); {
	case strings.HasSuffix(field, "nodeSelector"), strings.HasSuffix(field, "labels"):
		key = Key(inside)
	case strings.HasSuffix(field, "requests"), strings.HasSuffix(field, "limits"), strings.HasSuffix(field, "overhead"):
		key = Resource(corev1.ResourceName(inside))
	case err == nil && !strings.HasSuffix(field, "volumes"):
		key = Plain(inside)
	}
	return Say("%s[%s]%s", Plain(field), key, Field(rest))
}

// FieldFor is Field(path).For(namer), without its cost where there is no namer.
func FieldFor(namer Namer, path string) string {
	if namer == nil {
		return path
	}
	return Field(path).For(namer)
}

// Confined is the namer for a reader who may know the objects of only some namespaces,
// besides the cluster-wide ones.
type Confined []string

// Knows implements Namer.
func (c Confined) Knows(namespace string) bool { return slices.Contains(c, namespace) }

// Name implements Namer.
func (Confined) Name(w Word) string {
	if w.Sort == "" {
		return Hidden
	}
	return w.Text
}
