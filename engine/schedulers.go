package engine

import (
	"cmp"
	"fmt"

	"github.com/berthproject/berth/engine/internal/profiles"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/verdict"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// Schedulers is a cluster's scheduler profiles. Any number of questions may share it.
type Schedulers struct{ profiles map[string]*rules.Profile }

var defaultSchedulers = &Schedulers{profiles.Default()}

// ReadSchedulerConfig reads a KubeSchedulerConfiguration. A plugin or extender
// that Berth does not model is no error: each decision lists it as unmodelled.
func ReadSchedulerConfig(source manifest.Source) (*Schedulers, error) {
	read, err := profiles.Read(source.Data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", cmp.Or(source.Name, "scheduler configuration"), err)
	}
	return &Schedulers{read}, nil
}

// Unmodelled returns the plugins and extenders that one scheduler has and Berth does
// not model, as each of its decisions lists them. Nil schedulers have none.
func (s *Schedulers) Unmodelled(name string) []string {
	if s == nil || s.profiles[name] == nil {
		return nil
	}
	return words.AllFor(nil, words.Each(s.profiles[name].Unmodelled, func(gap verdict.Gap) words.Text { return gap.Text }))
}
