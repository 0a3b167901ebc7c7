// Package fromproto turns the parts of requests into what the engine takes. Every
// error that it returns is the caller's.
package fromproto

import (
	"context"
	"errors"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server/internal/failure"
	"github.com/berthproject/berth/server/internal/traffic"
)

// Input reads the manifests of one request, and keeps its report.
type Input struct {
	Report manifest.Report
	// Saw, if not nil, is told of each manifest that has been read.
	Saw   func(manifest.Source)
	yield func() error
}

// NewInput returns an input that yields its call's turn between any two documents.
func NewInput(ctx context.Context) Input {
	return Input{yield: func() error { return traffic.Yield(ctx) }}
}

// Warn adds to the report.
func (in *Input) Warn(warnings []error) {
	for _, warning := range warnings {
		in.Report.Warn("%v", warning)
	}
}

// Read applies one of the engine's readers to a manifest.
func Read[T any](in *Input, m *berthv1.Manifest, reader func(manifest.Source, *manifest.Report) ([]T, error)) ([]T, error) {
	source, err := sourceOf(m)
	if err != nil {
		return nil, err
	}
	source.Stop = in.yield
	values, err := reader(source, &in.Report)
	if err != nil {
		return nil, failure.Invalid(err)
	}
	if in.Saw != nil {
		in.Saw(source)
	}
	return values, nil
}

// ReadAll applies one of the engine's readers to several manifests.
func ReadAll[T any](in *Input, manifests []*berthv1.Manifest, reader func(manifest.Source, *manifest.Report) ([]T, error)) (all []T, err error) {
	for _, m := range manifests {
		values, err := Read(in, m, reader)
		if err != nil {
			return nil, err
		}
		all = append(all, values...)
	}
	return all, nil
}

// Schedulers reads a KubeSchedulerConfiguration.
func Schedulers(m *berthv1.Manifest) (*engine.Schedulers, error) {
	source, err := sourceOf(m)
	if err != nil {
		return nil, err
	}
	schedulers, err := engine.ReadSchedulerConfig(source)
	if err != nil {
		return nil, failure.Invalid(err)
	}
	return schedulers, nil
}

func sourceOf(m *berthv1.Manifest) (manifest.Source, error) {
	source := manifest.Source{Name: m.GetName(), Namespace: m.GetNamespace()}
	switch content := m.GetContent().(type) {
	case *berthv1.Manifest_Text:
		source.Data = []byte(content.Text)
	case *berthv1.Manifest_File:
		source.Data = content.File
	case *berthv1.Manifest_Protobuf:
		kind, err := manifest.ParseKind(content.Protobuf.GetKind())
		if err != nil {
			return source, failure.Invalid(err)
		}
		source.Protobuf, source.Data = kind, content.Protobuf.GetData()
	default:
		return source, failure.Invalid(errors.New("a manifest needs one of text, file and protobuf"))
	}
	return source, nil
}
