package workload

import (
	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/verdict"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// StrangerGaps returns one if an object of an unknown kind shows signs of making pods.
func StrangerGaps(s *cluster.Snapshot, stranger manifest.Stranger) []verdict.Gap {
	sign := words.Say("it has %s", words.Plain(stranger.Sign))
	if ownsPods(s, stranger.Key) {
		sign = words.Say("it owns pods")
	} else if stranger.Sign == "" {
		return nil
	}
	text := words.Say("the pods that %s may make: %s, and Berth does not know its kind", stranger.Key, sign)
	return []verdict.Gap{{Kind: verdict.Stranger, Text: text, Names: kindNames(stranger.Key.Kind)}}
}

// ownsPods reports whether a pod in the inventory is beneath an object.
func ownsPods(s *cluster.Snapshot, key manifest.Key) bool {
	for shape := range s.OwnersIn(key.Namespace) {
		owner := shape.Owner()
		for i := 0; i < longestChain && owner != key; i++ {
			if object := s.Object(owner); object != nil {
				owner = cluster.ControllerOf(object).In(key.Namespace)
			}
		}
		if owner == key {
			return true
		}
	}
	return false
}
