// Package metrics tells Prometheus how Rollouts, their sources and their pools stand.
//
// Each scrape reads the controller's cache, so nothing is counted along the way,
// a restart loses nothing, and a series ends with the object that it is about.
package metrics

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	runtimemetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
)

const scrapeTimeout = 10 * time.Second

// Serve adds /metrics to a manager. Every replica reports on its own process, and only the leader on the cluster.
func Serve(mgr manager.Manager, address string, subjects ...Subject) error {
	registry := prometheus.NewRegistry()
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(prometheus.Gatherers{runtimemetrics.Registry, registry}, promhttp.HandlerOpts{}))
	return errors.Join(
		mgr.Add(&manager.Server{Name: "metrics", Server: &http.Server{Addr: address, Handler: mux, ReadHeaderTimeout: scrapeTimeout}}),
		// This runs once the lease is won. A replica that loses it exits.
		mgr.Add(manager.RunnableFunc(func(context.Context) error { return registry.Register(Collector(mgr.GetCache(), subjects...)) })),
	)
}

// Subject reports on one kind of object.
type Subject func(ctx context.Context, reader client.Reader, out scrape) error

// Collector reads the subjects at each scrape. One that cannot be read fails it, since missing series would look like health.
func Collector(reader client.Reader, subjects ...Subject) prometheus.Collector {
	return collector{reader: reader, subjects: subjects}
}

type collector struct {
	reader   client.Reader
	subjects []Subject
}

// Describe names nothing, because which series there are depends on the cluster.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	scrape(out).gauge("perch_leader", "1 on the replica that reconciles.", 1, nil)
	for _, subject := range c.subjects {
		if err := subject(ctx, c.reader, out); err != nil {
			out <- prometheus.NewInvalidMetric(prometheus.NewInvalidDesc(err), err)
		}
	}
}

type scrape chan<- prometheus.Metric

func (s scrape) gauge(name, help string, value float64, labels prometheus.Labels) {
	desc := prometheus.NewDesc(name, help, nil, labels)
	metric, err := prometheus.NewConstMetric(desc, prometheus.GaugeValue, value)
	if err != nil {
		metric = prometheus.NewInvalidMetric(desc, err)
	}
	s <- metric
}
