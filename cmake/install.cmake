# What `cmake --install` puts in place. No headers: the interface is gRPC.

include(GNUInstallDirs)
set(share ${CMAKE_INSTALL_DATADIR})

# The programs find their libraries beside them, or else where they were built against them. The
# build has the same path, since CMake would pad a shorter one with entries for the current folder.
function(noflip_install program component)
  set_target_properties(${program} PROPERTIES INSTALL_RPATH "$ORIGIN/../lib;${CMAKE_BUILD_RPATH}"
                                              INSTALL_RPATH_USE_LINK_PATH ON
                                              BUILD_WITH_INSTALL_RPATH ON)
  install(TARGETS ${program} COMPONENT ${component})
endfunction()

noflip_install(noflip cli)
install(DIRECTORY proto/noflip/v1 DESTINATION ${share}/noflip/proto/noflip COMPONENT cli)
install(DIRECTORY proto/inference DESTINATION ${share}/noflip/proto COMPONENT cli)
install(FILES LICENSE DESTINATION ${share}/noflip COMPONENT cli)
foreach(script bash-completion/completions/noflip zsh/site-functions/_noflip
               fish/vendor_completions.d/noflip.fish)
  string(REGEX MATCH "^[a-z]+" shell ${script})
  cmake_path(GET script PARENT_PATH folder)
  cmake_path(GET script FILENAME name)
  install(FILES client/completion/noflip.${shell} DESTINATION ${share}/${folder} RENAME ${name}
          COMPONENT cli)
endforeach()

if(NOFLIP_SERVER)
  noflip_install(noflip-server server)
  install(FILES deploy/alerts.yml deploy/grafana/noflip.json DESTINATION ${share}/noflip
          COMPONENT server)
endif()
