<?xml version="1.0" encoding="utf-8"?>
<labels xmlns="http://mulan.sourceforge.net/labels">
<label name="any"><label name="red"/><label name="blue"/></label>
</labels>
