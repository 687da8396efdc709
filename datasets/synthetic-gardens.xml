<?xml version="1.0" encoding="utf-8"?>
<labels xmlns="http://mulan.sourceforge.net/labels">
  <label name="lavender"/>
  <label name="fern"/>
  <label name="heather"/>
  <label name="rose"/>
  <label name="sedum"/>
</labels>
