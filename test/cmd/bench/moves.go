package main

import (
	"context"
	"math/rand/v2"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/manifest"
)

// moves is an endless run of one-pod changes. Each puts a running pod on another
// node, and they come in random order, as a cluster's changes do.
type moves struct {
	pods  [][]byte // encoded, so that the caller's garbage collector has little to read
	nodes []string
	seats []int // by pod: the index of its first node
	made  atomic.Int64
}

func newMoves(inventory []manifest.Object) *moves {
	m := &moves{}
	for _, object := range inventory { // a node comes before its pods
		switch object.(type) {
		case *corev1.Node:
			m.nodes = append(m.nodes, object.GetName())
		case *corev1.Pod:
			m.pods, m.seats = append(m.pods, manifest.Encode(object).Data), append(m.seats, len(m.nodes)-1)
		}
	}
	rand.New(rand.NewPCG(1, 3)).Shuffle(len(m.pods), func(i, j int) {
		m.pods[i], m.pods[j], m.seats[i], m.seats[j] = m.pods[j], m.pods[i], m.seats[j], m.seats[i]
	})
	return m
}

func (m *moves) next() (*corev1.Pod, error) {
	made := int(m.made.Add(1) - 1)
	i, lap, pod := made%len(m.pods), made/len(m.pods), new(corev1.Pod)
	err := pod.Unmarshal(m.pods[i])
	pod.Spec.NodeName = m.nodes[(m.seats[i]+lap+1)%len(m.nodes)]
	return pod, err
}

// on returns a function that commits the next move with an Apply call of its own.
func (m *moves) on(s *server) func(context.Context) error {
	return func(ctx context.Context) error {
		pod, err := m.next()
		if err != nil {
			return err
		}
		return s.put(ctx, pod)
	}
}
