package mirror

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/berthproject/berth/engine/manifest"
)

const (
	// pageSize bounds how many whole objects of a kind are in memory at once.
	pageSize = 500
	// requestTimeout is the API server's own, for all but watches.
	requestTimeout = time.Minute
)

// api is the requests that the mirror makes, all of them GETs.
type api struct {
	client *rest.RESTClient
	custom *rest.RESTClient // for the kinds that have no Go type
	host   string
	asBeta sync.Map // of the betas, those that this cluster serves so
}

// betas are the kinds that Kubernetes before 1.36 serves only as v1beta1, with the same fields.
var betas = []manifest.Kind{"MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding"}

func dial(target Target) (*api, error) {
	config, err := target.RESTConfig()
	if err != nil {
		return nil, err
	}
	scheme := runtime.NewScheme() // client-go's own would bring all of Kubernetes into the build
	if err := manifest.AddToScheme(scheme); err != nil {
		return nil, err
	}
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	config.ContentType = runtime.ContentTypeProtobuf
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	config.UserAgent, config.WarningHandlerWithContext = "berth", rest.NoWarnings{}
	config.QPS = -1 // each kind has one request at a time, and the API server has its own fairness
	client, err := rest.UnversionedRESTClientFor(config)
	if err != nil {
		return nil, err
	}
	custom, err := rest.UnversionedRESTClientFor(dynamic.ConfigFor(config))
	if err != nil {
		return nil, err
	}
	return &api{client: client, custom: custom, host: strings.TrimSuffix(client.Get().AbsPath("/").URL().Redacted(), "/")}, nil
}

func (a *api) request(kind manifest.Kind, options metav1.ListOptions) *rest.Request {
	resource := kind.Resource()
	root := path.Join("/apis", resource.Group)
	if resource.Group == "" {
		root = "/api"
	}
	client := a.client
	if _, beta := a.asBeta.Load(kind); beta {
		client, resource.Version = a.custom, "v1beta1"
	} else if kind.IsCustom() {
		client = a.custom
	}
	return client.Get().AbsPath(root, resource.Version, resource.Resource).
		SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion)
}

// list visits every object of a kind, and returns the resource version to watch
// from. It asks for the very latest: a cached list comes in one piece, and after a
// restart may be older than what the store already has.
func (a *api) list(ctx context.Context, kind manifest.Kind, visit func(manifest.Object)) (version string, err error) {
	a.asBeta.Delete(kind) // the cluster may have been upgraded
	if version, err = a.listPages(ctx, kind, visit); errors.Is(err, OtherVersion) && slices.Contains(betas, kind) {
		a.asBeta.Store(kind, true)
		return a.listPages(ctx, kind, visit)
	}
	return version, err
}

func (a *api) listPages(ctx context.Context, kind manifest.Kind, visit func(manifest.Object)) (version string, err error) {
	for options := (metav1.ListOptions{Limit: pageSize}); ; {
		page, err := a.request(kind, options).Timeout(requestTimeout).Do(ctx).Get()
		if err != nil {
			return "", a.diagnose(ctx, kind, err)
		}
		header, err := meta.ListAccessor(page)
		if err != nil {
			return "", err
		}
		err = meta.EachListItem(page, func(item runtime.Object) error {
			object, err := objectOf(kind, item)
			if err == nil {
				visit(object)
			}
			return err
		})
		options.Continue = header.GetContinue()
		if err != nil || options.Continue == "" {
			return header.GetResourceVersion(), err
		}
	}
}

func objectOf(kind manifest.Kind, item any) (manifest.Object, error) {
	if tree, ok := item.(*unstructured.Unstructured); ok && kind.IsCustom() {
		item = &manifest.Custom{Unstructured: *tree}
	} else if ok { // one of the betas
		object, err := manifest.Record{Key: manifest.Key{Kind: kind}}.Decode() // an empty one
		return object, cmp.Or(err, runtime.DefaultUnstructuredConverter.FromUnstructured(tree.Object, object))
	}
	if object, ok := item.(manifest.Object); ok && manifest.KindOf(object) == kind {
		return object, nil
	}
	return nil, fmt.Errorf("the API server sent a %T for a %s", item, kind)
}

func (a *api) watch(ctx context.Context, kind manifest.Kind, options metav1.ListOptions) (watch.Interface, error) {
	options.Watch = true
	return a.request(kind, options).MaxRetries(0).Watch(ctx)
}

// ping fails unless the API server answers, if only to refuse. It returns the version
// that the server behaves as, such as "1.34", if it says.
func (a *api) ping(ctx context.Context, patience time.Duration) (string, error) {
	body, err := a.client.Get().AbsPath("/version").SetHeader("Accept", runtime.ContentTypeJSON).MaxRetries(0).Timeout(patience).Do(ctx).Raw()
	if apierrors.IsForbidden(err) || apierrors.IsTooManyRequests(err) {
		return "", nil
	}
	var info struct{ GitVersion, EmulationMajor, EmulationMinor string }
	if err == nil && json.Unmarshal(body, &info) == nil {
		for _, text := range []string{info.EmulationMajor + "." + info.EmulationMinor, info.GitVersion} {
			if v, err := version.ParseGeneric(text); err == nil {
				return fmt.Sprint(v.Major(), ".", v.Minor()), nil
			}
		}
	}
	return "", err
}

// Reason says why a kind cannot be read. It is the error of listing that kind.
type Reason string

// The reasons.
const (
	Forbidden    Reason = "forbidden"
	OtherVersion Reason = "served only in another version"
	NotServed    Reason = "not served"
)

func (r Reason) Error() string { return string(r) }

// diagnose turns the error of a list into a Reason, where there is one. The status
// alone does not tell: a kind that does not exist is forbidden to all but
// administrators, and one that is not found may have objects under another version.
func (a *api) diagnose(ctx context.Context, kind manifest.Kind, cause error) error {
	forbidden := apierrors.IsForbidden(cause)
	if !forbidden && !apierrors.IsNotFound(cause) {
		return cause
	}
	if resource := kind.Resource(); resource.Group != "" {
		switch versions, err := a.versionsOf(ctx, resource.Group, resource.Resource); {
		case apierrors.IsForbidden(err):
			return Forbidden
		case err != nil:
			return errors.Join(cause, err)
		case len(versions) == 0:
			return NotServed
		case !slices.Contains(versions, resource.Version):
			return OtherVersion
		}
	}
	if forbidden {
		return Forbidden
	}
	return cause
}

func (a *api) versionsOf(ctx context.Context, group, resource string) (versions []string, err error) {
	discover := func(into runtime.Object, segments ...string) error {
		return a.client.Get().AbsPath(segments...).Timeout(requestTimeout).Do(ctx).Into(into)
	}
	var served metav1.APIGroup
	if err := discover(&served, "/apis", group); err != nil && !apierrors.IsNotFound(err) {
		return nil, err
	}
	for _, v := range served.Versions {
		var list metav1.APIResourceList
		if err := discover(&list, "/apis", group, v.Version); err != nil {
			return nil, err
		}
		if slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Name == resource }) {
			versions = append(versions, v.Version)
		}
	}
	return versions, nil
}
