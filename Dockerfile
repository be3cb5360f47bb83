ARG BASE=debian:12-slim
FROM ${BASE} AS build
WORKDIR /source
COPY .ci/install .ci/
RUN .ci/install build
COPY . .
# The image gets the program, the libraries that it loads, and their licences.
RUN make -j"$(nproc)" build/wdsmock \
 && mkdir -p /image/data /image/fixtures /image/tmp /image/licenses \
 && strip -o /image/wdsmock build/wdsmock \
 && cp LICENSE /image/licenses/wdsmock \
 && for library in $(ldd build/wdsmock | grep -o '/[^ ]*'); do \
        install -D "$library" "/image$library" || exit; \
        package=$(dpkg -S "*/${library##*/}" | head -n 1 | cut -d: -f1); \
        gzip -9 <"/usr/share/doc/$package/copyright" >"/image/licenses/$package.gz" || exit; \
    done \
 && chmod 1777 /image/data /image/tmp

FROM scratch
COPY --from=build /image/ /
USER 65532:65532
ENV WDSMOCK_HOST=0.0.0.0 WDSMOCK_FIXTURES=/fixtures
EXPOSE 2807
HEALTHCHECK --interval=2s --timeout=4s --start-period=60s CMD ["/wdsmock", "health"]
ENTRYPOINT ["/wdsmock"]
CMD ["serve"]
