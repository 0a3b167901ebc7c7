package mirror

import (
	"context"
	"errors"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/berthproject/berth/engine/manifest"
)

// feed follows one kind. It is the source and the store of a client-go
// reflector, and keeps no object: an informer's cache would be a second cluster
// in memory, several times the size of the snapshot.
type feed struct {
	mirror  *Mirror
	kind    manifest.Kind
	actors  actors
	waiting waiting
}

var errWatchLost = errors.New("the watch was lost")

// follow lists and watches, and starts over whenever that fails.
func (f *feed) follow(ctx context.Context) {
	quiet := logr.Discard() // the mirror logs each change of state, not each attempt
	ctx = logr.NewContext(ctx, quiet)
	source := paged{&cache.ListWatch{ListWithContextFunc: f.listVersion, WatchFuncWithContext: f.watch}}
	options := cache.ReflectorOptions{Name: string(f.kind), TypeDescription: "them", Logger: &quiet}
	for pause := time.Duration(0); sleep(ctx, pause); {
		began := time.Now()
		err := cache.NewReflectorWithOptions(source, nil, f, options).ListAndWatchWithContext(ctx)
		if ctx.Err() != nil {
			return
		}
		longest := maxPause
		if _, unread := errors.AsType[Reason](err); unread || apierrors.IsForbidden(err) {
			longest = maxUnreadPause
		}
		if err == nil {
			err = errWatchLost
		}
		f.mirror.failed(f.kind, err)
		pause = longer(pause, longest)
		if time.Since(began) > requestTimeout {
			pause = 0
		}
	}
}

// list hands the mirror every object, and returns the version to watch from.
func (f *feed) list(ctx context.Context) (string, error) {
	var records []manifest.Record
	f.actors, f.waiting = actors{}, waiting{}
	version, err := f.mirror.api.list(ctx, f.kind, func(object manifest.Object) {
		record, _, _ := f.read(object) // a list does not say what changed, or when
		records = append(records, record)
	})
	if err == nil {
		f.mirror.listed(f.kind, records)
	}
	return version, err
}

// read takes from an object what its record leaves out, and then makes the record.
func (f *feed) read(object manifest.Object) (record manifest.Record, actor string, verdict *Verdict) {
	actor = f.actors.changed(object)
	if pod, ok := object.(*corev1.Pod); ok {
		verdict = f.waiting.changed(pod)
		if verdict != nil && verdict.Node != "" {
			actor = pod.Spec.SchedulerName // a binding has no field manager
		}
	}
	return manifest.Mirror(object), actor, verdict
}

// listVersion gives the reflector only a version. Given the objects, it would
// hold them all at once.
func (f *feed) listVersion(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
	version, err := f.list(ctx)
	return &metav1.List{ListMeta: metav1.ListMeta{ResourceVersion: version}}, err
}

func (f *feed) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	w, err := f.mirror.api.watch(ctx, f.kind, options)
	f.mirror.watched(f.kind, err)
	if utilnet.IsConnectionRefused(err) {
		// Told the cause, the reflector would wait and resume. But a restarted API server
		// accepts that watch only to end it, and the kind would look current meanwhile.
		err = errors.New(err.Error())
	}
	return w, err
}

// paged keeps the reflector from streaming a list, which it also gathers whole.
type paged struct{ *cache.ListWatch }

func (paged) IsWatchListSemanticsUnSupported() bool { return true }

func (f *feed) Add(item any) error { return f.Update(item) }

func (f *feed) Update(item any) error {
	object, err := objectOf(f.kind, item)
	if err != nil {
		return err
	}
	managed := object.GetManagedFields()
	record, actor, verdict := f.read(object)
	if actor != "" {
		managed = nil
	}
	if verdict != nil {
		verdict.Pod = record
	}
	f.mirror.changed(record.Key, change{record.Data, actor, managed}, verdict)
	return nil
}

func (f *feed) Delete(item any) error {
	object, err := objectOf(f.kind, item)
	if err != nil {
		return err
	}
	delete(f.waiting, object.GetUID())
	f.mirror.changed(manifest.KeyOf(object), change{actor: f.actors.deleted(object)}, nil)
	return nil
}

func (*feed) Replace([]any, string) error { return nil }
func (*feed) Resync() error               { return nil }
