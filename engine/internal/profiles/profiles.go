// Package profiles reads a KubeSchedulerConfiguration into the engine's profiles.
package profiles

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"sync/atomic"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	corev1 "k8s.io/api/core/v1"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/utils/ptr"
	kjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"github.com/berthproject/berth/engine/internal/documents"
	"github.com/berthproject/berth/engine/internal/limit"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/verdict"
	"github.com/berthproject/berth/engine/internal/words"
)

// Default returns the profiles of kube-scheduler as it comes.
func Default() map[string]*rules.Profile {
	profiles, err := build(&configv1.KubeSchedulerConfiguration{})
	if err != nil {
		panic(fmt.Sprintf("the default configuration is refused: %v", err))
	}
	return profiles
}

// Read returns a configuration's profiles by scheduler name. Like kube-scheduler,
// it refuses unknown fields.
func Read(data []byte) (map[string]*rules.Profile, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, err
	}
	if err := limit.CheckSize(len(data), limit.ObjectBytes, "the configuration"); err != nil {
		return nil, err
	}
	if data, err = onlyDocument(data); err != nil {
		return nil, err
	}
	if err := limit.CheckYAML(data, new(atomic.Int64)); err != nil {
		return nil, err
	}
	if data, err = yaml.YAMLToJSONStrict(data); err != nil {
		return nil, limit.OfParser(err)
	}
	var config configv1.KubeSchedulerConfiguration
	err = decode(data, &config)
	if want := configv1.SchemeGroupVersion.String(); config.Kind != "KubeSchedulerConfiguration" || config.APIVersion != want {
		return nil, fmt.Errorf("want a KubeSchedulerConfiguration of %s, found kind %q of %q", want, config.Kind, config.APIVersion)
	}
	if err != nil {
		return nil, err
	}
	return build(&config)
}

var content = regexp.MustCompile(`(?m)^[ \t]*[^#\s]`)

// onlyDocument returns the one document that is not empty, on the lines that it has in the text.
func onlyDocument(text []byte) (only []byte, _ error) {
	for document, line := range documents.All(text) {
		if !content.Match(document) {
			continue
		}
		if only != nil {
			return nil, fmt.Errorf("line %d: a second document begins here, and there can be only one", line)
		}
		only = append(bytes.Repeat([]byte("\n"), line-1), document...)
	}
	return only, nil
}

func decode(data []byte, into any) error {
	oddities, err := kjson.UnmarshalStrict(data, into)
	return errors.Join(append(oddities, err)...)
}

func build(config *configv1.KubeSchedulerConfiguration) (map[string]*rules.Profile, error) {
	if len(config.Profiles) == 0 {
		config.Profiles = make([]configv1.KubeSchedulerProfile, 1)
	}
	profiles := map[string]*rules.Profile{}
	for i, from := range config.Profiles {
		name := ptr.Deref(from.SchedulerName, "")
		if from.SchedulerName == nil && len(config.Profiles) == 1 {
			name = corev1.DefaultSchedulerName
		}
		if name == "" || profiles[name] != nil {
			return nil, fmt.Errorf("profiles[%d].schedulerName: each profile needs a name of its own", i)
		}
		profile := &rules.Profile{}
		if err := errors.Join(choosePlugins(profile, ptr.Deref(from.Plugins, configv1.Plugins{})), applyArgs(profile, from.PluginConfig)); err != nil {
			return nil, fmt.Errorf("profiles[%d].%w", i, err)
		}
		applyExtenders(profile, config.Extenders)
		profiles[name] = profile
	}
	for _, profile := range profiles {
		profile.Queue = slices.Collect(maps.Keys(profiles))
	}
	return profiles, nil
}

func applyExtenders(profile *rules.Profile, extenders []configv1.Extender) {
	var leftToExtenders []string
	for i, extender := range extenders { // not by URL, which may hold a credential
		profile.Unmodelled = append(profile.Unmodelled, verdict.Gap{Kind: verdict.Scheduler, Text: words.Say("scheduler extender %d of the configuration", i+1)})
		for _, resource := range extender.ManagedResources {
			if resource.IgnoredByScheduler {
				leftToExtenders = append(leftToExtenders, resource.Name)
			}
		}
	}
	if leftToExtenders != nil { // kube-scheduler replaces the profile's own list
		profile.IgnoredResources = leftToExtenders
	}
}

// Stock is kube-scheduler as it comes.
var Stock = Default()[corev1.DefaultSchedulerName]
