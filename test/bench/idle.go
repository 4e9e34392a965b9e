package main

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"k8s.io/client-go/discovery"
)

const idleTime = 10 * time.Second

// idle counts the writes of a controller that polls Git each second and finds nothing new.
func (b *bench) idle(ctx context.Context) error {
	s := small()
	s.interval = "1s"
	return b.withTestbed(ctx, s, func(r *testbed) error {
		time.Sleep(2 * time.Second) // The rollout's last events are still on their way.
		before, err := r.writes(ctx)
		if err != nil {
			return err
		}
		time.Sleep(idleTime)
		after, err := r.writes(ctx)
		if err == nil && before == 0 {
			err = fmt.Errorf("the API server's %s shows none of the rollout's writes", requestsMetric)
		}
		if err == nil {
			check(&b.report, "API writes while idle", after-before, 0, fmt.Sprintf("in %s, leases aside", idleTime))
		}
		return err
	})
}

const requestsMetric = "apiserver_request_total"

// writes asks the API server how many it has been sent by anyone, also those that changed nothing.
// It leaves out leases, which both the leader and the API server renew for as long as they live.
func (r *testbed) writes(ctx context.Context) (total count, err error) {
	server, err := discovery.NewDiscoveryClientForConfig(r.Admin)
	if err != nil {
		return 0, err
	}
	text, err := server.RESTClient().Get().AbsPath("/metrics").DoRaw(ctx)
	if err != nil {
		return 0, err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(text))
	for _, series := range families[requestsMetric].GetMetric() {
		labels := map[string]string{}
		for _, label := range series.GetLabel() {
			labels[label.GetName()] = label.GetValue()
		}
		if labels["resource"] != "leases" && !slices.Contains([]string{"GET", "LIST", "WATCH"}, labels["verb"]) {
			total += count(series.GetCounter().GetValue())
		}
	}
	return total, err
}
