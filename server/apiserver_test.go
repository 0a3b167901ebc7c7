package server_test

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/yaml"

	"github.com/berthproject/berth/engine/manifest"
	"github.com/berthproject/berth/server"
)

// apiServer is as much of Kubernetes' as a mirror uses: discovery, and paged lists
// and watches, in protobuf but for custom resources.
type apiServer struct {
	t       testing.TB
	cluster *server.Cluster

	mu        sync.Mutex
	objects   map[manifest.Key][]byte
	history   []apiEvent // a resource version is an index into it
	changed   chan struct{}
	down      bool
	version   string // what /version says
	forbidden map[manifest.Kind]bool
	versions  map[manifest.Kind]string // where it is not Berth's; empty if there is none
}

type apiEvent struct {
	kind manifest.Kind
	what watch.EventType
	data []byte
}

func newAPIServer(t testing.TB, objects ...string) *apiServer {
	a := &apiServer{
		t: t, objects: map[manifest.Key][]byte{}, changed: make(chan struct{}),
		forbidden: map[manifest.Kind]bool{}, versions: map[manifest.Kind]string{},
	}
	a.put(objects...)
	a.cluster = clusterOf(t, a)
	return a
}

// clusterOf serves a handler as a cluster's API server.
func clusterOf(t testing.TB, handler http.Handler) *server.Cluster {
	listener := httptest.NewServer(handler)
	t.Cleanup(listener.Close)
	cluster := &server.Cluster{Kubeconfig: filepath.Join(t.TempDir(), "config")}
	must(t, os.WriteFile(cluster.Kubeconfig, fmt.Appendf(nil,
		"{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: %q}}]}", listener.URL), 0o600))
	return cluster
}

// do changes the server, and wakes its watches.
func (a *apiServer) do(change func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	change()
	close(a.changed)
	a.changed = make(chan struct{})
}

func (a *apiServer) put(objects ...string)    { a.write(watch.Modified, objects) }
func (a *apiServer) remove(objects ...string) { a.write(watch.Deleted, objects) }

func (a *apiServer) write(what watch.EventType, objects []string) {
	a.do(func() {
		for _, text := range objects {
			var header metav1.TypeMeta
			must(a.t, yaml.Unmarshal([]byte(text), &header))
			object, err := manifest.Record{Key: manifest.Key{Kind: manifest.KindFor(header.APIVersion, header.Kind)}, Data: emptyOf(header)}.Decode()
			must(a.t, err)
			must(a.t, yaml.UnmarshalStrict([]byte(text), object))
			if manifest.KindOf(object).Namespaced() {
				object.SetNamespace("default")
			}
			key := manifest.KeyOf(object)
			object.SetUID(types.UID(key.String()))
			object.SetResourceVersion(strconv.Itoa(len(a.history) + 1))
			data, err := object.Marshal()
			must(a.t, err)
			if a.objects[key] = data; what == watch.Deleted {
				delete(a.objects, key)
			}
			a.history = append(a.history, apiEvent{key.Kind, what, data})
		}
	})
}

// emptyOf returns the record of an empty object.
func emptyOf(header metav1.TypeMeta) []byte {
	if manifest.KindFor(header.APIVersion, header.Kind).IsCustom() {
		return []byte("{}")
	}
	return nil
}

func (a *apiServer) versionOf(kind manifest.Kind) string {
	if version, other := a.versions[kind]; other {
		return version
	}
	return kind.Resource().Version
}

func (a *apiServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodGet {
		a.t.Errorf("a mirror only reads, but sent %s %s", r.Method, r.URL)
	}
	kinds := manifest.Kinds()
	i := slices.IndexFunc(kinds, func(k manifest.Kind) bool {
		return k.Resource().Resource == path.Base(r.URL.Path) && strings.Contains(r.URL.Path, "/"+k.Resource().Group+"/"+k.Resource().Version) ||
			r.URL.Path == "/api/v1/"+k.Resource().Resource
	})
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case a.down:
		w.WriteHeader(http.StatusBadGateway)
	case r.URL.Path == "/version":
		fmt.Fprint(w, a.version)
	case i < 0:
		a.discover(w, strings.TrimPrefix(r.URL.Path, "/apis/"))
	case a.forbidden[kinds[i]]:
		w.WriteHeader(http.StatusForbidden)
	case a.versionOf(kinds[i]) != kinds[i].Resource().Version:
		w.WriteHeader(http.StatusNotFound)
	case r.FormValue("watch") == "true":
		a.watch(w, r, kinds[i])
	default:
		a.list(w, r, kinds[i])
	}
}

func (a *apiServer) discover(w http.ResponseWriter, groupVersion string) {
	group, version, _ := strings.Cut(groupVersion, "/")
	var entries []string
	for _, kind := range manifest.Kinds() {
		switch served := a.versionOf(kind); {
		case kind.Resource().Group != group || served == "":
		case version == "":
			entries = append(entries, fmt.Sprintf(`{"version": %q}`, served))
		case version == served:
			entries = append(entries, fmt.Sprintf(`{"name": %q}`, kind.Resource().Resource))
		}
	}
	w.Header().Set("Content-Type", runtime.ContentTypeJSON)
	switch {
	case entries == nil:
		w.WriteHeader(http.StatusNotFound)
	case version == "":
		fmt.Fprintf(w, `{"apiVersion": "v1", "kind": "APIGroup", "versions": [%s]}`, strings.Join(entries, ","))
	default:
		fmt.Fprintf(w, `{"apiVersion": "v1", "kind": "APIResourceList", "resources": [%s]}`, strings.Join(entries, ","))
	}
}

func (a *apiServer) envelope(kind manifest.Kind, suffix string, data []byte) []byte {
	header := runtime.TypeMeta{APIVersion: kind.Resource().GroupVersion().String(), Kind: string(kind) + suffix}
	return append([]byte("k8s\x00"), a.marshal(&runtime.Unknown{TypeMeta: header, Raw: data})...)
}

func (a *apiServer) marshal(message interface{ Marshal() ([]byte, error) }) []byte {
	data, err := message.Marshal()
	if err != nil {
		a.t.Error(err)
	}
	return data
}

// list sends two objects a page, as a server may whatever the limit.
func (a *apiServer) list(w http.ResponseWriter, r *http.Request, kind manifest.Kind) {
	keys := slices.DeleteFunc(slices.Collect(maps.Keys(a.objects)), func(k manifest.Key) bool {
		return k.Kind != kind || k.Name <= r.FormValue("continue")
	})
	slices.SortFunc(keys, func(a, b manifest.Key) int { return strings.Compare(a.Name, b.Name) })
	header := metav1.ListMeta{ResourceVersion: strconv.Itoa(len(a.history))}
	if len(keys) > 2 {
		keys, header.Continue = keys[:2], keys[1].Name
	}
	if kind.IsCustom() {
		var items []string
		for _, key := range keys {
			items = append(items, string(a.objects[key]))
		}
		w.Header().Set("Content-Type", runtime.ContentTypeJSON)
		fmt.Fprintf(w, `{"apiVersion": %q, "kind": "%sList", "metadata": {"resourceVersion": %q, "continue": %q}, "items": [%s]}`,
			kind.Resource().GroupVersion(), kind.Name(), header.ResourceVersion, header.Continue, strings.Join(items, ","))
		return
	}
	// The lists of all kinds are laid out alike.
	list := protowire.AppendBytes(tagOf[corev1.PodList]("ListMeta"), a.marshal(&header))
	items := tagOf[corev1.PodList]("Items")
	for _, key := range keys {
		list = protowire.AppendBytes(append(list, items...), a.objects[key])
	}
	w.Header().Set("Content-Type", runtime.ContentTypeProtobuf)
	send(w, a.envelope(kind, "List", list))
}

// watch holds the lock except while it waits.
func (a *apiServer) watch(w http.ResponseWriter, r *http.Request, kind manifest.Kind) {
	w.Header().Set("Content-Type", runtime.ContentTypeProtobuf+";stream=watch")
	if kind.IsCustom() {
		w.Header().Set("Content-Type", runtime.ContentTypeJSON)
	}
	frames := protobuf.LengthDelimitedFramer.NewFrameWriter(w)
	for sent, _ := strconv.Atoi(r.FormValue("resourceVersion")); !a.down && !a.forbidden[kind] && r.Context().Err() == nil; {
		for _, e := range a.history[sent:] {
			switch {
			case e.kind != kind:
			case kind.IsCustom():
				fmt.Fprintf(w, `{"type": %q, "object": %s}`+"\n", e.what, e.data)
			default:
				send(frames, a.marshal(&metav1.WatchEvent{Type: string(e.what), Object: runtime.RawExtension{Raw: a.envelope(kind, "", e.data)}}))
			}
		}
		w.(http.Flusher).Flush()
		changed := a.changed
		sent = len(a.history)
		a.mu.Unlock()
		select {
		case <-changed:
		case <-r.Context().Done():
		}
		a.mu.Lock()
	}
}

func send(w io.Writer, data []byte) { _, _ = w.Write(data) } // the mirror may have left
