// Package expander is berth-expander: Cluster Autoscaler's gRPC expander on one
// side, and Berth's RankOffers on the other.
package expander

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/proto/grpcplugin"
)

type expander struct {
	grpcplugin.UnimplementedExpanderServer
	berth      berthv1.WhatIfServiceClient
	profile    string
	pricesFile string
	timeout    time.Duration
	logger     *slog.Logger
}

// BestOptions keeps the options that Berth ranks first or, in any doubt, all of them.
func (e *expander) BestOptions(ctx context.Context, request *grpcplugin.BestOptionsRequest) (*grpcplugin.BestOptionsResponse, error) {
	kept := request.GetOptions()
	if len(kept) > 1 {
		if best, err := e.choose(ctx, request); err != nil {
			e.logger.Warn("keeping every option", "options", len(kept), "reason", err)
		} else {
			kept = best
		}
	}
	// Without their pods, which could pass the limit on what the autoscaler receives.
	response := new(grpcplugin.BestOptionsResponse)
	for _, option := range kept {
		response.Options = append(response.Options, &grpcplugin.Option{NodeGroupId: option.GetNodeGroupId(), NodeCount: option.GetNodeCount()})
	}
	return response, nil
}

// choose returns at least one option, or an error.
func (e *expander) choose(ctx context.Context, request *grpcplugin.BestOptionsRequest) (best []*grpcplugin.Option, err error) {
	ctx, cancel := context.WithTimeout(ctx, e.timeout)
	defer cancel()
	prices, err := readPrices(e.pricesFile)
	if err != nil {
		return nil, err
	}
	question, err := translate(request, prices)
	if err != nil {
		return nil, err
	}
	question.Profile = e.profile
	answer, err := e.berth.RankOffers(ctx, question)
	if err != nil {
		return nil, err
	}
	if err := doubt(answer, len(request.GetOptions())); err != nil {
		return nil, err
	}
	for i, s := range answer.GetStandings() {
		option := request.GetOptions()[i]
		e.logger.Info("ranked", "group", option.GetNodeGroupId(), "nodes", option.GetNodeCount(), "rank", s.GetRank(),
			"placed", s.GetPlacedPods(), "of", answer.GetPods(), "cost", s.GetCost(), "siblings", s.GetZoneSiblings(),
			"waste", s.GetWaste(), "revision", answer.GetRevision())
		if s.GetRank() == 1 && s.GetPlacedPods() > 0 {
			best = append(best, option)
		}
	}
	for _, note := range answer.GetNotes() {
		e.logger.Info("noted", "note", note)
	}
	if best == nil {
		return nil, errors.New("no option places a pod, though the autoscaler expects each to")
	}
	return best, nil
}

// doubt returns the reason not to act on an answer, if there is one.
func doubt(answer *berthv1.RankOffersResponse, options int) error {
	switch {
	case len(answer.GetStandings()) != options:
		return fmt.Errorf("%d of %d options were ranked", len(answer.GetStandings()), options)
	case answer.GetRevision() == 0:
		return errors.New("the inventory is empty")
	case answer.GetReport().GetMirror().GetStale(), answer.GetReport().GetReplica().GetStale():
		return errors.New("the server's copy of the cluster is stale")
	case slices.ContainsFunc(answer.GetReport().GetMirror().GetUnread(), func(k *berthv1.UnreadKind) bool { return k.GetKind() == "DaemonSet" }):
		return errors.New("DaemonSets cannot be read, so the room on a new node is not known")
	case len(answer.GetUnmodelled()) > 0:
		return fmt.Errorf("not modelled: %s", strings.Join(answer.GetUnmodelled(), "; "))
	}
	return nil
}
