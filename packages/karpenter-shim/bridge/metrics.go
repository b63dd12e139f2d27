package main

import (
	"cmp"
	"io"
	"net"
	"net/http"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/karpenter/pkg/operator"
	"sigs.k8s.io/karpenter/pkg/utils/env"
)

// Above any name that Kubernetes allows. Some values are free text of the tenant's, such as a condition's reason.
const maxLabelValueBytes = 1024

// serveMetrics answers `GET /metrics?limit=BYTES` on a unix socket. ../src/bridge/scrape.ts is the other end.
func serveMetrics(socket string) error {
	setBuildInfo()
	// A bridge that was killed has left its socket.
	_ = os.Remove(socket)
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return err
	}
	// Gathering cannot be cancelled, so scrapes that were given up must not pile up.
	slot := make(chan struct{}, 1)
	handle := func(response http.ResponseWriter, request *http.Request) {
		limit, err := strconv.Atoi(request.URL.Query().Get("limit"))
		if err != nil {
			http.Error(response, "limit is not a number", http.StatusBadRequest)
			return
		}
		select {
		case slot <- struct{}{}:
			defer func() { <-slot }()
			writeMetrics(response, limit)
		case <-request.Context().Done():
		}
	}
	server := &http.Server{Handler: http.HandlerFunc(handle), WriteTimeout: 30 * time.Second}
	go func() { _ = server.Serve(listener) }()
	return nil
}

// Upstream's Makefile sets the version with a linker flag.
func setBuildInfo() {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return
	}
	for _, module := range info.Deps {
		if module.Path == "sigs.k8s.io/karpenter" {
			operator.BuildInfo.Reset()
			operator.BuildInfo.Set(1, map[string]string{
				"version":   strings.TrimPrefix(module.Version, "v"),
				"goversion": runtime.Version(),
				"goarch":    runtime.GOARCH,
				"commit":    env.GetRevision(),
			})
		}
	}
}

// writeMetrics leaves out the largest families until the rest fit. Part of a family would give wrong sums.
func writeMetrics(response http.ResponseWriter, limit int) {
	families, err := metrics.Registry.Gather()
	if err != nil {
		// What could be gathered is still valid.
		ctrl.Log.V(1).Info("some metrics cannot be gathered", "error", err)
	}
	sizes, total, dropped := map[*dto.MetricFamily]int{}, 0, 0
	for _, family := range families {
		dropped += sanitize(family)
		sizes[family], _ = expfmt.MetricFamilyToText(io.Discard, family)
		total += sizes[family]
	}
	slices.SortStableFunc(families, func(a, b *dto.MetricFamily) int { return cmp.Compare(sizes[a], sizes[b]) })
	for len(families) > 0 && total > limit {
		largest := families[len(families)-1]
		families, total, dropped = families[:len(families)-1], total-sizes[largest], dropped+len(largest.Metric)
	}

	response.Header().Set("Content-Length", strconv.Itoa(total))
	response.Header().Set("Dropped-Series", strconv.Itoa(dropped))
	for _, family := range families {
		// It writes nothing for an empty family. After a broken connection the shim misses the promised length.
		_, _ = expfmt.MetricFamilyToText(response, family)
	}
}

// sanitize makes a family fit to follow the shim's own, and returns how many series it has removed.
func sanitize(family *dto.MetricFamily) int {
	// The shim has these too, and a family must not appear twice.
	if strings.HasPrefix(family.GetName(), "process_") {
		family.Name = new("nodeyard_karpenter_" + family.GetName())
	}
	mergePods(family)
	count := len(family.Metric)
	family.Metric = slices.DeleteFunc(family.Metric, func(metric *dto.Metric) bool {
		return slices.ContainsFunc(metric.Label, func(label *dto.LabelPair) bool {
			return len(label.GetValue()) > maxLabelValueBytes
		})
	})
	for _, metric := range family.Metric {
		metric.Label = escapeNames(metric.Label)
	}
	return count - len(family.Metric)
}

// A node type's properties become label names, such as gpu.count, which Prometheus 2 cannot parse. Of two that are then
// the same, the one that was valid stays. The pairs belong to the registry, so they are not changed in place.
func escapeNames(labels []*dto.LabelPair) []*dto.LabelPair {
	isInvalid := func(label *dto.LabelPair) bool { return !model.LegacyValidation.IsValidLabelName(label.GetName()) }
	if !slices.ContainsFunc(labels, isInvalid) {
		return labels
	}
	escaped := slices.DeleteFunc(slices.Clone(labels), isInvalid)
	for _, label := range labels {
		name := model.EscapeName(label.GetName(), model.UnderscoreEscaping)
		if !slices.ContainsFunc(escaped, func(other *dto.LabelPair) bool { return other.GetName() == name }) {
			escaped = append(escaped, &dto.LabelPair{Name: &name, Value: label.Value})
		}
	}
	return escaped
}
