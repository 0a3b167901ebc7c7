package events

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/berthproject/berth/engine/manifest"
)

// component is whom an Event is from, and the manager of its fields.
const component = "berth"

// Client writes Events to a cluster. It needs to create and patch them.
type Client struct{ rest *rest.RESTClient }

// Dial asks nothing of the cluster yet.
func Dial(config *rest.Config) (*Client, error) {
	config = dynamic.ConfigFor(config)
	config.UserAgent, config.WarningHandlerWithContext, config.QPS, config.Timeout = component, rest.NoWarnings{}, -1, 10*time.Second
	client, err := rest.UnversionedRESTClientFor(config)
	return &Client{client}, err
}

// Send is a Publisher's. It uses the core API, as events.k8s.io lets no message be changed.
func (c *Client) Send(ctx context.Context, about manifest.Object, reason, message string) error {
	kind, now := manifest.KindOf(about), metav1.Now()
	stem := strings.TrimRight(about.GetName()[:min(len(about.GetName()), 200)], ".-")
	digest := sha256.Sum256([]byte(string(about.GetUID()) + reason))
	event := corev1.Event{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Event"},
		ObjectMeta: metav1.ObjectMeta{Namespace: about.GetNamespace(), Name: fmt.Sprintf("%s.%s-%x", stem, component, digest[:6])},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: kind.Resource().GroupVersion().String(), Kind: kind.Name(), Namespace: about.GetNamespace(), Name: about.GetName(), UID: about.GetUID(),
		},
		Type: corev1.EventTypeWarning, Reason: reason, Message: message,
		Source: corev1.EventSource{Component: component}, ReportingController: component,
		FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}
	body, err := json.Marshal(event)
	if err != nil {
		return err
	}
	return c.rest.Patch(types.ApplyYAMLPatchType).AbsPath("/api/v1").Namespace(event.Namespace).Resource("events").Name(event.Name).
		Param("fieldManager", component).Param("force", "true").Body(body).Do(ctx).Error()
}
