package webhook

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/sync/semaphore"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// maxReviewBytes allows for two versions of the largest object that an API server takes.
const maxReviewBytes = 8 << 20

// bodies bounds the reviews in progress together, and so the program's memory.
var bodies = semaphore.NewWeighted(maxReviewBytes)

// readReview waits until there is room for a request. Call release when it has been answered.
func readReview(w http.ResponseWriter, r *http.Request) (_ *admissionv1.AdmissionReview, release func(), err error) {
	size := r.ContentLength
	if size < 0 { // the API server always says
		size = maxReviewBytes
	}
	if size > maxReviewBytes {
		return nil, func() {}, fmt.Errorf("it is over the limit of %d MiB", maxReviewBytes>>20)
	}
	if err := bodies.Acquire(r.Context(), size); err != nil {
		return nil, func() {}, err
	}
	var review admissionv1.AdmissionReview
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, size))
	if err == nil {
		err = json.Unmarshal(body, &review)
	}
	if err == nil && (review.Request == nil || review.APIVersion != admissionv1.SchemeGroupVersion.String()) {
		err = errors.New("it needs the apiVersion admission.k8s.io/v1, and a request")
	}
	return &review, func() { bodies.Release(size) }, err
}

// warnOnly is the annotation, with the value "true", of a workload that is never denied.
const warnOnly = "berth/warn-only"

// autoscalers are the ends of the names of users who read no warning, and who rely on Pending
// pods to get more nodes.
var autoscalers = []string{"system:kube-controller-manager", ":kube-system:horizontal-pod-autoscaler", ":keda-operator"}

// questionOf returns what to ask the gate, or nil if the request can make nothing worse or
// its sender is a controller.
func questionOf(request *admissionv1.AdmissionRequest) (question *berthv1.GateRequest, onlyWarn bool) {
	var object, old struct {
		Metadata metav1.ObjectMeta
		Spec     map[string]any
	}
	_ = json.Unmarshal(request.OldObject.Raw, &old) // a creation has none
	switch {
	case request.Operation != admissionv1.Create && request.Operation != admissionv1.Update,
		json.Unmarshal(request.Object.Raw, &object) != nil,
		request.Namespace == "",
		object.Metadata.DeletionTimestamp != nil,
		metav1.GetControllerOfNoCopy(&object.Metadata) != nil,
		slices.ContainsFunc(autoscalers, func(end string) bool { return strings.HasSuffix(request.UserInfo.Username, end) }):
		return nil, false
	}
	replicas, _ := object.Spec["replicas"].(float64) // a Scale leaves out zero
	before, _ := old.Spec["replicas"].(float64)
	switch {
	case request.SubResource == "scale" && replicas > before:
		kind := strings.TrimSuffix(request.Resource.Resource+"."+request.Resource.Group, ".")
		workload := &berthv1.ObjectRef{Kind: kind, Namespace: request.Namespace, Name: request.Name}
		return &berthv1.GateRequest{Scales: []*berthv1.Scale{{Workload: workload, Replicas: int32(replicas)}}}, false
	case request.SubResource != "":
		return nil, false
	}
	for _, field := range inert {
		delete(object.Spec, field)
		delete(old.Spec, field)
	}
	if _, stated := object.Spec["replicas"]; stated && old.Spec != nil && replicas <= before {
		old.Spec["replicas"] = object.Spec["replicas"] // fewer need no room
	}
	if request.Operation == admissionv1.Update && reflect.DeepEqual(object.Spec, old.Spec) {
		return nil, false
	}
	manifest := &berthv1.Manifest{Namespace: request.Namespace, Content: &berthv1.Manifest_File{File: request.Object.Raw}}
	return &berthv1.GateRequest{Manifests: []*berthv1.Manifest{manifest}}, object.Metadata.Annotations[warnOnly] == "true"
}

// inert are the fields of a spec that bear on no pod's place.
var inert = []string{
	"minReadySeconds", "progressDeadlineSeconds", "revisionHistoryLimit", "ttlSecondsAfterFinished",
	"schedule", "timeZone", "startingDeadlineSeconds", "successfulJobsHistoryLimit", "failedJobsHistoryLimit",
}
