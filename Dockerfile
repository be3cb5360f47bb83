ARG BASE=debian:13-slim
FROM ${BASE} AS build
WORKDIR /source
COPY .ci/install .ci/
RUN .ci/install build
COPY . .
ARG WERROR=""
RUN make -j"$(nproc)" build/wdsmock WERROR="$WERROR" && .ci/image-root build/wdsmock /image

FROM scratch
COPY --from=build /image/ /
USER 65532:65532
ENV WDSMOCK_HOST=0.0.0.0 WDSMOCK_FIXTURES=/fixtures WDSMOCK_SITE=/site
EXPOSE 2807
HEALTHCHECK --interval=2s --timeout=4s --start-period=60s CMD ["/wdsmock", "health"]
ENTRYPOINT ["/wdsmock"]
CMD ["serve"]
