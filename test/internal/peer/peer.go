// Package peer runs kube-scheduler's own code as a library, so that Berth can be
// judged by it and timed beside it.
//
// No informer is ever started. Objects go straight into the informers' stores and
// the scheduler's cache and queue, so a change is visible as soon as it is made
// and nothing has to wait.
//
// It builds against each version of Kubernetes that Berth follows: the newest by
// default, and the others as cmd/judge, with a go.mod and a tag each. So it must
// import nothing of Berth's. The files named for versions hold what differs.
package peer

import (
	"context"
	"fmt"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apiserver/pkg/util/feature"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/tools/events"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/scheme"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/validation"
	"k8s.io/kubernetes/pkg/scheduler/backend/cache"
)

// Options configure a Peer.
type Options struct {
	// Config is a KubeSchedulerConfiguration. Empty means the default.
	Config []byte
	// Sample lets the scheduler stop once it has found enough nodes, as it does
	// in production. Otherwise it scores them all.
	Sample bool
	// Serial overrides the configured parallelism, which only slows a small cluster.
	Serial bool
}

// Peer is one kube-scheduler and the cluster that it sees. It is not safe for
// concurrent use.
type Peer struct {
	ctx       context.Context
	stop      context.CancelFunc
	log       klog.Logger
	informers informers.SharedInformerFactory
	scheduler *scheduler.Scheduler
	snapshot  *cache.Snapshot

	objects  map[string]Object // by key
	version  int
	drifting bool           // see Refresh
	undo     []func() error // nil outside a Trial

	evicted []*corev1.Pod // they keep their devices until their preemptor has its own
	bound   []*resourcev1.ResourceClaim
}

// Parts of the scheduler log through the global logger, whatever their context says.
func init() { klog.SetLogger(logr.Discard()) }

const defaultConfig = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration"

// New starts a scheduler with an empty cluster. The caller must Close it.
func New(options Options) (*Peer, error) {
	cfg, err := readConfig(options)
	if err != nil {
		return nil, fmt.Errorf("read the scheduler's configuration: %w", err)
	}
	p := &Peer{log: logr.Discard(), objects: map[string]Object{}}
	p.ctx, p.stop = context.WithCancel(klog.NewContext(context.Background(), p.log))
	client := fake.NewClientset()
	p.informers = newInformers(client)
	p.watchDevices(client)
	p.scheduler, err = scheduler.New(p.ctx, client, p.informers, nil,
		func(string) recorder { return &events.FakeRecorder{} },
		scheduler.WithProfiles(cfg.Profiles...),
		scheduler.WithParallelism(cfg.Parallelism),
		scheduler.WithPercentageOfNodesToScore(cfg.PercentageOfNodesToScore))
	if err != nil {
		p.stop()
		return nil, fmt.Errorf("start the scheduler: %w", err)
	}
	for _, profile := range p.scheduler.Profiles { // they share one
		p.snapshot = profile.SnapshotSharedLister().(*cache.Snapshot)
	}
	return p, nil
}

// Close ends the scheduler's goroutines.
func (p *Peer) Close() { p.stop() }

// openGates turns on, for the whole process, the gate without which an older version
// refuses a shape for VolumeBinding.
func openGates(cfg *config.KubeSchedulerConfiguration) error {
	for _, profile := range cfg.Profiles {
		for _, plugin := range profile.PluginConfig {
			if args, ok := plugin.Args.(*config.VolumeBindingArgs); ok && len(args.Shape) > 0 {
				return feature.DefaultMutableFeatureGate.Set("StorageCapacityScoring=true")
			}
		}
	}
	return nil
}

func readConfig(options Options) (*config.KubeSchedulerConfiguration, error) {
	text := options.Config
	if len(text) == 0 {
		text = []byte(defaultConfig)
	}
	cfg := &config.KubeSchedulerConfiguration{}
	_, kind, err := scheme.Codecs.UniversalDecoder().Decode(text, nil, cfg)
	if err != nil {
		return nil, err
	}
	cfg.APIVersion = kind.GroupVersion().String()
	if err := openGates(cfg); err != nil {
		return nil, err
	}
	if invalid := validation.ValidateKubeSchedulerConfiguration(cfg); invalid != nil {
		return nil, invalid
	}
	if options.Serial {
		cfg.Parallelism = 1
	}
	if !options.Sample {
		for i := range cfg.Profiles {
			cfg.Profiles[i].PercentageOfNodesToScore = new(int32(100))
		}
	}
	return cfg, nil
}
