// Package dryrun has a live cluster's API server admit objects without storing them.
package dryrun

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
)

const (
	// maxTrials bounds the different objects that one question sends. Replicas count once.
	maxTrials = 1000
	// timeout is the API server's own.
	timeout = time.Minute
)

// Client is a way to one API server.
type Client struct{ rest *rest.RESTClient }

// Dial asks nothing of the cluster yet.
func Dial(config *rest.Config) (*Client, error) {
	config = dynamic.ConfigFor(config)
	config.ContentType, config.AcceptContentTypes = "application/json", "application/json"
	config.UserAgent, config.WarningHandlerWithContext, config.QPS, config.Timeout = "berth", rest.NoWarnings{}, -1, timeout
	client, err := rest.UnversionedRESTClientFor(config)
	return &Client{client}, err
}

// Session is the dry runs of one question.
type Session struct {
	*Client
	ctx context.Context

	mu     sync.Mutex
	whole  map[manifest.Key]manifest.Object // workloads, with what the engine never sees
	trials map[string]outcome
}

type outcome struct {
	trial engine.Trial
	err   error
}

// Begin returns a session that lasts as long as ctx.
func (c *Client) Begin(ctx context.Context) *Session {
	return &Session{Client: c, ctx: ctx, whole: map[manifest.Key]manifest.Object{}, trials: map[string]outcome{}}
}

// Remember keeps the workloads of one of the question's own manifests, which has been read once.
func (s *Session) Remember(source manifest.Source) {
	objects, _ := readWhole(source)
	for _, object := range objects {
		if specOf(object) != nil {
			s.whole[manifest.KeyOf(object)] = object
		}
	}
}

func readWhole(source manifest.Source) ([]manifest.Object, error) {
	source.Whole = true
	return manifest.Read(source, new(manifest.Report), func(o manifest.Object) (manifest.Object, error) { return o, nil })
}

func specOf(object manifest.Object) *corev1.PodSpec {
	if pod, isPod := object.(*corev1.Pod); isPod {
		return &pod.Spec
	}
	if template, _ := manifest.Template(object); template != nil {
		return &template.Spec
	}
	return nil
}

// Admit is an engine.Question's DryRun.
func (s *Session) Admit(workload manifest.Key, object manifest.Object) (engine.Trial, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	id := workload.String() + " " + string(manifest.Encode(object).Data)
	known, tried := s.trials[id]
	if !tried {
		if len(s.trials) == maxTrials {
			return engine.Trial{}, fmt.Errorf("the question has more than %d different pods", maxTrials)
		}
		if object, known.err = s.restored(workload, object); known.err == nil {
			known.trial, known.err = s.try(object)
		}
		s.trials[id] = known
	}
	return known.trial, known.err
}

// restored returns a copy of an object with its containers' env, commands and the like.
// Without them the API server would judge another pod.
func (s *Session) restored(workload manifest.Key, object manifest.Object) (manifest.Object, error) {
	if s.whole[workload] == nil {
		data, err := s.rest.Get().AbsPath(collectionOf(workload), workload.Name).Do(s.ctx).Raw()
		if err != nil {
			return nil, fmt.Errorf("it needs to get %s for its containers' settings: %w", workload, err)
		}
		if s.Remember(manifest.Source{Data: data}); s.whole[workload] == nil {
			return nil, fmt.Errorf("%s has no pod template that Berth can read", workload)
		}
	}
	object = object.DeepCopyObject().(manifest.Object)
	own, whole := specOf(object), specOf(s.whole[workload])
	restore(own.InitContainers, whole.InitContainers)
	restore(own.Containers, whole.Containers)

	isBerths := func(key, _ string) bool { return strings.HasPrefix(key, "berth/") }
	maps.DeleteFunc(object.GetAnnotations(), isBerths)
	if template, _ := manifest.Template(object); template != nil {
		maps.DeleteFunc(template.Annotations, isBerths)
	}
	owners := object.GetOwnerReferences()
	for i := range owners {
		if owners[i].UID == "" { // it may not exist yet
			owners[i].UID = "00000000-0000-0000-0000-000000000000"
		}
	}
	if object.GetName() == "" {
		object.SetGenerateName(workload.Name + "-")
	}
	object.SetUID("")
	kind := manifest.KindOf(object)
	object.GetObjectKind().SetGroupVersionKind(kind.Resource().GroupVersion().WithKind(kind.Name()))
	return object, nil
}

func restore(containers, whole []corev1.Container) {
	for i := range containers {
		for _, from := range whole {
			if c := &containers[i]; c.Name == from.Name {
				c.Env, c.Command, c.Args, c.Lifecycle = from.Env, from.Command, from.Args, from.Lifecycle
				c.LivenessProbe, c.ReadinessProbe, c.StartupProbe = from.LivenessProbe, from.ReadinessProbe, from.StartupProbe
			}
		}
	}
}

func collectionOf(key manifest.Key) string {
	resource, root := key.Kind.Resource(), "/apis"
	if resource.Group == "" {
		root = "/api"
	}
	return path.Join(root, resource.Group, resource.Version, "namespaces", key.Namespace, resource.Resource)
}

func (s *Session) send(request *rest.Request, body any) rest.Result {
	data, _ := json.Marshal(body) // API types always encode
	return request.SetHeader("Content-Type", "application/json").Body(data).Do(s.ctx)
}

func (s *Session) try(object manifest.Object) (trial engine.Trial, err error) {
	key, verb := manifest.KeyOf(object), "create"
	dry := func(request *rest.Request, name ...string) rest.Result {
		return s.send(request.AbsPath(append([]string{collectionOf(key)}, name...)...).Param("dryRun", "All"), object)
	}
	result := dry(s.rest.Post())
	switch exists := apierrors.IsAlreadyExists(result.Error()); {
	case exists && key.Kind == manifest.Pod: // it is to be made again
		object.SetName("")
		object.SetGenerateName(key.Name + "-")
		result = dry(s.rest.Post())
	case key.Kind != manifest.Pod && (exists || result.Error() != nil && s.exists(key)):
		verb, result = "update", dry(s.rest.Put(), key.Name)
	}
	for _, warning := range result.Warnings() {
		trial.Warnings = append(trial.Warnings, warning.Text)
	}
	if err := result.Error(); err != nil {
		trial.Refusal = err.Error()
		return trial, s.unlessVerdict(err, verb, key)
	}
	data, _ := result.Raw()
	objects, err := manifest.Read(manifest.Source{Name: "the API server's answer", Data: data}, new(manifest.Report),
		func(o manifest.Object) (manifest.Object, error) { return o, nil })
	if err != nil || len(objects) != 1 || manifest.KindOf(objects[0]) != key.Kind {
		return trial, errors.Join(fmt.Errorf("the API server did not answer with a %s", key.Kind), err)
	}
	trial.Object = objects[0]
	return trial, nil
}

func (s *Session) exists(key manifest.Key) bool {
	return s.rest.Get().AbsPath(collectionOf(key), key.Name).Do(s.ctx).Error() == nil
}

// unlessVerdict returns nil if an error is admission's verdict on the object itself.
func (s *Session) unlessVerdict(err error, verb string, key manifest.Key) error {
	status, answered := errors.AsType[*apierrors.StatusError](err)
	if !answered {
		return err
	}
	switch message := status.Status().Message; {
	case status.Status().Code == http.StatusForbidden && !s.may(verb, key):
		return fmt.Errorf("it needs the right to %s %s in namespace %s", verb, key.Kind.Resource().GroupResource(), key.Namespace)
	// Quotas go by what runs now, which the question may take away. Berth has its own count.
	case strings.Contains(message, "is forbidden: exceeded quota: "), strings.Contains(message, "does not support dry run"):
		return err
	case apierrors.IsForbidden(err), apierrors.IsInvalid(err), apierrors.IsBadRequest(err), strings.Contains(message, "denied the request"):
		return nil
	}
	return err
}

// may asks the API server, whose authorizers and admission both answer Forbidden.
func (s *Session) may(verb string, key manifest.Key) bool {
	resource := key.Kind.Resource()
	review := authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{
		ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: key.Namespace, Verb: verb, Group: resource.Group, Resource: resource.Resource},
	}}
	data, err := s.send(s.rest.Post().AbsPath("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"), review).Raw()
	return err == nil && json.Unmarshal(data, &review) == nil && review.Status.Allowed
}
