"""OpenTelemetry traces: OTLP's two encodings, and the steps that GenAI spans stand for."""
